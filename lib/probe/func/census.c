#include "lib/probe/func/census.h"

enum {
	/* A helper with this many callers among the timed functions counts as called in a loop. */
	MAX_SITES_SEARCHED = 256
};

void census_release(struct census *c)
{
	vec_for(body, &c->bodies)
		body_release(body);
	vec_release(&c->bodies);
	vec_release(&c->sites);
	map_release(&c->by_target);
}

static void add_function(struct census *c, struct code_place place)
{
	struct object_function function;

	if (!object_find_function(place.image->object, place.elf_addr, &function))
		return;

	struct body *body = vec_add(&c->bodies);
	*body = (struct body){ .image = place.image, .range = function.range };
	error_free(body_explore(body, place.elf_addr));
	vec_sort_by_key(&body->insns);
	vec_for(insn, &body->insns) {
		if (!insn->target ||
		    (insn->flow != FLOW_CALL && range_holds(body->range, insn->target)))
			continue;

		uint64_t key = code_place_key((struct code_place){ place.image, insn->target });
		vec_push(&c->sites,
			 (struct call_site){ c->bodies.count - 1, insn - body->insns.items,
					     map_get(&c->by_target, key) });
		map_put(&c->by_target, key, c->sites.count);
	}
}

void census_take(struct census *c, const struct function_search *search)
{
	vec_for(function, &search->found)
		add_function(c, function->place);
}

size_t census_count_callers(const struct census *c, struct code_place target)
{
	size_t count = 0;

	for (uint32_t i = map_get(&c->by_target, code_place_key(target)); i;
	     i = c->sites.items[i - 1].next)
		count++;
	return count;
}

static void push_instruction(const struct body *body, uint64_t elf_addr, id_vec *pending)
{
	const struct insn *insn = vec_floor(&body->insns, elf_addr);

	if (insn && insn->addr == elf_addr)
		vec_push(pending, insn - body->insns.items);
}

/* Whether control can come back to the instruction without leaving the function. */
static bool is_in_loop(const struct body *body, uint32_t instruction)
{
	SCOPED(drop_memory) bool *is_seen = xcalloc(body->insns.count, sizeof(*is_seen));
	SCOPED(drop_vec) id_vec pending = { 0 };

	push_instruction(body, insn_end(&body->insns.items[instruction]), &pending);
	while (pending.count) {
		uint32_t next = pending.items[--pending.count];
		const struct insn *insn = &body->insns.items[next];

		if (next == instruction)
			return true;
		if (is_seen[next])
			continue;
		is_seen[next] = true;
		if (insn->flow == FLOW_JUMP)
			push_instruction(body, insn->target, &pending);
		if (insn_continues(insn))
			push_instruction(body, insn_end(insn), &pending);
	}
	return false;
}

bool census_is_called_in_loop(const struct census *c, struct code_place target)
{
	size_t searched = 0;

	for (uint32_t i = map_get(&c->by_target, code_place_key(target)); i;
	     i = c->sites.items[i - 1].next) {
		const struct call_site *site = &c->sites.items[i - 1];
		const struct body *body = &c->bodies.items[site->body];

		if (body->insns.items[site->instruction].flow == FLOW_CALL &&
		    (++searched == MAX_SITES_SEARCHED || is_in_loop(body, site->instruction)))
			return true;
	}
	return false;
}
