#include "lib/probe/func/call_index.h"

enum {
	/* A helper with this many callers among the timed functions counts as called in a loop. */
	MAX_SITES_SEARCHED = 256
};

void call_index_release(struct call_index *c)
{
	vec_for(body, &c->bodies)
		body_release(body);
	vec_release(&c->bodies);
	vec_release(&c->sites);
	map_release(&c->by_target);
}

static void add_function(struct call_index *c, struct code_location location)
{
	struct object_function function;

	if (!object_find_function(location.image->object, location.elf_addr, &function))
		return;

	struct body *body = vec_add(&c->bodies);
	*body = body_of(location.image, function.range);
	error_free(body_explore(body, location.elf_addr));
	vec_sort_by_key(&body->insns);
	vec_for(insn, &body->insns) {
		if (!insn->target ||
		    (insn->flow != FLOW_CALL && range_holds(body->range, insn->target)))
			continue;

		uint64_t key =
			code_location_key((struct code_location){ location.image, insn->target });
		vec_push(&c->sites,
			 (struct call_site){ c->bodies.count - 1, insn - body->insns.items,
					     map_get(&c->by_target, key) });
		map_put(&c->by_target, key, c->sites.count);
	}
}

void call_index_build(struct call_index *c, const struct function_search *search)
{
	vec_for(function, &search->found)
		add_function(c, function->location);
}

size_t call_index_count_callers(const struct call_index *c, struct code_location target)
{
	size_t count = 0;

	for (uint32_t i = map_get(&c->by_target, code_location_key(target)); i;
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

bool call_index_is_called_in_loop(const struct call_index *c, struct code_location target)
{
	size_t searched = 0;

	for (uint32_t i = map_get(&c->by_target, code_location_key(target)); i;
	     i = c->sites.items[i - 1].next) {
		const struct call_site *site = &c->sites.items[i - 1];
		const struct body *body = &c->bodies.items[site->body];

		if (body->insns.items[site->instruction].flow == FLOW_CALL &&
		    (++searched == MAX_SITES_SEARCHED || is_in_loop(body, site->instruction)))
			return true;
	}
	return false;
}
