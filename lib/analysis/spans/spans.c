#include "lib/analysis/spans/spans.h"

#include "lib/arch/host.h"

enum {
	DEEPEST_NESTING = 256,
	DEEPEST_RECURSION = 1 << 17
};

#define GOROUTINE_KEY (UINT64_C(1) << 63)

struct span_state {
	VEC(struct span_opening) openings; /* outermost first */
	size_t dropped;			   /* openings dropped for nesting too deeply */
	uint64_t known_since_ns;	   /* a later gap invalidates `openings` */
	bool has_unknown_base;		   /* a gap may hide outer openings */
	enum site_exit last_exit;	   /* the last exit, until the next entry */
	/* The key of the process's next goroutine. Only a goroutine's first state has it. */
	uint64_t next_goroutine;
	uint64_t probe_ns; /* the cost of all of the owner's hits */
};

void spans_init(struct spans *spans, const struct event_list *events, span_emitter *emit)
{
	*spans = (struct spans){ .events = events, .emit = emit };
}

static uint64_t owner_key(uint32_t pid, uint32_t tid, uint64_t goroutine)
{
	return goroutine ? GOROUTINE_KEY | (hash_u64(pid) ^ goroutine) : tid;
}

static void remove_opening(struct span_state *state, size_t i)
{
	struct span_opening *opening = &state->openings.items[i];

	free(opening->labels);
	free(opening->jump.labels);
	free(opening->sample);
	memmove(opening, opening + 1, (--state->openings.count - i) * sizeof(*opening));
}

static void abandon(struct spans *spans, struct span_state *state, size_t i)
{
	vec_at(&spans->counts, state->openings.items[i].event)->unclosed++;
	remove_opening(state, i);
}

static void abandon_all(struct spans *spans, struct span_state *state)
{
	while (state->openings.count)
		abandon(spans, state, state->openings.count - 1);
	state->dropped = 0;
}

static void free_states(struct spans *spans, struct span_state *states)
{
	for (uint32_t i = 0; states && i < spans->events->spans; i++) {
		abandon_all(spans, &states[i]);
		vec_release(&states[i].openings);
	}
	free(states);
}

void spans_finish(struct spans *spans)
{
	map_for(slot, &spans->owners)
		free_states(spans, slot->pointer);
	map_release(&spans->owners);
	map_release(&spans->goroutines);
}

void spans_release(struct spans *spans)
{
	spans_finish(spans);
	vec_release(&spans->counts);
	vec_release(&spans->removed);
}

static struct span_state *states_of(struct spans *spans, uint32_t pid, uint64_t key)
{
	struct span_state *states = map_get_pointer(&spans->owners, key);

	if (states)
		return states;
	states = xcalloc(spans->events->spans, sizeof(*states));
	map_put_pointer(&spans->owners, key, states);
	if (key & GOROUTINE_KEY) {
		states->next_goroutine = map_get(&spans->goroutines, pid);
		map_put(&spans->goroutines, pid, key);
	}
	return states;
}

/*
 * Marks the open calls that are deeper in the stack than this hit as probably abandoned. They are
 * not closed yet, since a lower address may be in the stack of another coroutine.
 */
static void doubt_deeper_calls(struct span_state *state, const struct site_hit *at)
{
	for (size_t i = state->openings.count;
	     i-- && state->openings.items[i].lowest <= at->position;) {
		struct span_opening *call = &state->openings.items[i];

		call->seems_abandoned |=
			call->position < at->position ||
			(call->position == at->position && call->return_addr != at->return_addr);
	}
}

static struct span_state *enter_state(struct spans *spans, const struct span_hit *hit)
{
	const struct record *record = hit->record;
	struct span_state *states = states_of(
		spans, record->pid, owner_key(record->pid, record->tid, hit->at.goroutine));
	struct span_state *state = &states[hit->event->span - 1];

	if (state->known_since_ns < spans->gap_until_ns) {
		abandon_all(spans, state);
		state->has_unknown_base |= hit->event->nests || hit->event->times_calls;
		state->last_exit = EXIT_NONE;
	}
	state->known_since_ns = record->time_ns;
	for (uint32_t i = 0; hit->at.site && i < spans->events->spans; i++)
		doubt_deeper_calls(&states[i], &hit->at);
	return state;
}

/* Moves `*i` back to the latest earlier opening at that position, if there is one. */
static bool find_call(const struct span_state *state, uint64_t position, size_t *i)
{
	while (*i && state->openings.items[*i - 1].lowest <= position)
		if (state->openings.items[--*i].position == position)
			return true;
	return false;
}

static struct span_opening *push_opening(struct spans *spans, struct span_state *state,
					 const struct span_hit *hit)
{
	struct span_opening opening = { .event = hit->event - spans->events->events.items,
					.labels = fields_copy(hit->labels, hit->count),
					.count = hit->count,
					.probe_ns = state->probe_ns + hit->cost_ns,
					.lowest = UINT64_MAX };

	for (size_t i = 0; i < hit->count; i++)
		opening.is_unreadable |= field_is_unreadable(&hit->labels[i]);
	if (hit->event->times_calls) {
		opening.lowest = opening.position = hit->at.position;
		opening.return_addr = hit->at.return_addr;
		opening.entry = hit->at.site;
		if (state->openings.count)
			opening.lowest = MIN(opening.lowest, vec_last(&state->openings).lowest);
	}
	vec_push(&state->openings, opening);
	return &vec_last(&state->openings);
}

/* A uretprobe replaces a return address with its trampoline, which starts a page. */
static bool is_trampoline(uint64_t addr)
{
	return addr && addr % 4096 == 0;
}

void spans_restore_returns(const struct spans *spans, const struct record *sample)
{
	const struct span_state *states = map_get_pointer(&spans->owners, sample->tid);
	struct bytes stack = sample->sample.stack;

	for (uint32_t i = 0; states && stack.size >= sizeof(uint64_t) && i < spans->events->spans;
	     i++) {
		for (size_t j = 0; j < states[i].openings.count; j++) {
			const struct span_opening *call = &states[i].openings.items[j];
			uint64_t offset = call->position - sample_register(sample, HOST_REG_SP);

			if (!spans->events->events.items[call->event].has_return_probes)
				break;
			if (offset <= stack.size - sizeof(uint64_t) &&
			    is_trampoline(load_u64((const char *)stack.data + offset)))
				memcpy((char *)stack.data + offset, &call->return_addr,
				       sizeof(uint64_t));
		}
	}
}

/* Whether an open call has come through a pointer to the entry of another timed function. */
static bool has_jumped_here(const struct span_state *state, const struct site_hit *at)
{
	bool has_jumped = false;

	for (size_t i = state->openings.count; find_call(state, at->position, &i);) {
		const struct span_opening *call = &state->openings.items[i];

		if (call->entry == at->site || call->return_addr != at->return_addr)
			return false;
		has_jumped |= call->jump.event != NULL;
	}
	return has_jumped;
}

struct span_opening *spans_open(struct spans *spans, const struct span_hit *hit)
{
	struct span_state *state = enter_state(spans, hit);
	enum site_exit came_by = state->last_exit;
	bool is_call = hit->event->times_calls;

	state->last_exit = EXIT_NONE;
	if (came_by == EXIT_LOOP)
		return NULL;

	/* A call that already has a return probe has jumped here. */
	size_t caller = state->openings.count;
	struct span_hit chained = *hit;

	if (hit->event->has_return_probes && is_trampoline(hit->at.return_addr) &&
	    find_call(state, hit->at.position, &caller)) {
		came_by = EXIT_CHAIN;
		chained.at.return_addr = state->openings.items[caller].return_addr;
	}
	if (is_call && has_jumped_here(state, &hit->at))
		came_by = EXIT_CHAIN;
	if (!is_call && !hit->event->nests)
		abandon_all(spans, state);
	/* An earlier call at the same stack position was left by an exception or a longjmp. */
	for (size_t i = state->openings.count;
	     is_call && came_by != EXIT_CHAIN && find_call(state, hit->at.position, &i);)
		abandon(spans, state, i);
	if (state->openings.count < (is_call ? DEEPEST_RECURSION : DEEPEST_NESTING))
		return push_opening(spans, state, &chained);
	state->dropped += !is_call;
	vec_at(&spans->counts, hit->event - spans->events->events.items)->unclosed++;
	return NULL;
}

static void count_unopened(struct spans *spans, const struct event *closer)
{
	const struct event *opener = event_list_opener(spans->events, closer);

	/* --filter drops opening hits on purpose, so their closing hits are not counted. */
	if (!opener->filter)
		vec_at(&spans->counts, opener - spans->events->events.items)->unopened++;
}

static struct error *finish(struct spans *spans, struct span_state *state, size_t i,
			    const struct span_hit *hit)
{
	struct error *err = spans->emit(spans, &state->openings.items[i], hit);

	struct span_counts *counts = vec_at(&spans->counts, state->openings.items[i].event);

	counts->unfollowed += hit->at.exit == EXIT_UNFOLLOWED;
	counts->inside_ns +=
		state->probe_ns - MIN(state->probe_ns, state->openings.items[i].probe_ns);
	remove_opening(state, i);
	return err;
}

/* After tail calls, several calls share one position and end together. */
static struct error *leave_call(struct spans *spans, struct span_state *state,
				const struct span_hit *hit)
{
	const struct site_hit *at = &hit->at;
	bool is_found = false;

	for (size_t i = state->openings.count; find_call(state, at->position, &i);) {
		struct span_opening *opening = &state->openings.items[i];

		if (opening->return_addr != at->return_addr ||
		    (at->site->is_in_tail_callee && !opening->has_tail_called)) {
			abandon(spans, state, i);
			continue;
		}
		is_found = opening->has_tail_called = true;
		if (at->exit == EXIT_POINTER) {
			free(opening->jump.labels);
			opening->jump = (struct span_jump){ hit->event, hit->record->time_ns,
							    fields_copy(hit->labels, hit->count),
							    hit->count };
		}
		if (at->site->is_return_probe)
			return finish(spans, state, i, hit);
		if (at->exit == EXIT_RETURN || at->exit == EXIT_UNFOLLOWED)
			TRY(finish(spans, state, i, hit));
	}
	if (!is_found && at->exit == EXIT_RETURN && !at->site->is_in_tail_callee)
		count_unopened(spans, hit->event);
	return NULL;
}

struct error *spans_close(struct spans *spans, const struct span_hit *hit)
{
	struct span_state *state = enter_state(spans, hit);

	if (hit->event->times_calls) {
		state->last_exit = hit->at.exit;
		return hit->at.exit == EXIT_LOOP ? NULL : leave_call(spans, state, hit);
	}
	if (!state->dropped && state->openings.count)
		return finish(spans, state, state->openings.count - 1, hit);
	if (state->dropped)
		state->dropped--;
	else
		count_unopened(spans, hit->event);
	return NULL;
}

static struct span_state *find_states(const struct spans *spans, const struct span_hit *hit)
{
	return map_get_pointer(&spans->owners,
			       owner_key(hit->record->pid, hit->record->tid, hit->at.goroutine));
}

struct error *spans_end_reentered(struct spans *spans, const struct span_hit *hit)
{
	struct span_state *states = hit->event->times_calls ? find_states(spans, hit) : NULL;
	struct span_state *state = states ? &states[hit->event->span - 1] : NULL;

	if (!state || state->last_exit == EXIT_LOOP || state->last_exit == EXIT_CHAIN ||
	    state->known_since_ns < spans->gap_until_ns || has_jumped_here(state, &hit->at))
		return NULL;
	for (size_t i = state->openings.count; find_call(state, hit->at.position, &i);) {
		const struct span_opening *call = &state->openings.items[i];

		if (call->jump.event && call->return_addr == hit->at.return_addr)
			TRY(finish(
				spans, state, i,
				&(struct span_hit){
					.record = &(struct record){ .time_ns = call->jump.time_ns },
					.event = call->jump.event,
					.at.exit = EXIT_UNFOLLOWED,
					.labels = call->jump.labels,
					.count = call->jump.count }));
	}
	return NULL;
}

bool spans_has_call(const struct spans *spans, const struct span_hit *hit)
{
	const struct span_state *states = find_states(spans, hit);
	size_t i = states ? states[hit->event->span - 1].openings.count : 0;

	return i && find_call(&states[hit->event->span - 1], hit->at.position, &i);
}

void spans_charge(struct spans *spans, const struct span_hit *hit)
{
	struct span_state *states = find_states(spans, hit);

	for (uint32_t i = 0; states && i < spans->events->spans; i++)
		states[i].probe_ns += hit->cost_ns;
}

static void forget_owner(struct spans *spans, uint64_t key)
{
	free_states(spans, map_get_pointer(&spans->owners, key));
	map_remove(&spans->owners, key);
}

/* The next Go program with this pid will have its goroutines at the same addresses. */
static void forget_goroutines(struct spans *spans, uint32_t pid)
{
	for (uint64_t key = map_get(&spans->goroutines, pid), next; key; key = next) {
		const struct span_state *states = map_get_pointer(&spans->owners, key);

		next = states->next_goroutine;
		forget_owner(spans, key);
	}
	map_remove(&spans->goroutines, pid);
}

void spans_apply(struct spans *spans, const struct record *record)
{
	bool starts =
		record->kind == RECORD_FORK || (record->kind == RECORD_COMM && record->comm.exec);

	if (record->kind == RECORD_EVENT_REMOVED)
		vec_push(&spans->removed, record->removed_event);
	if (record->kind == RECORD_GAP)
		spans->gap_until_ns = MAX(spans->gap_until_ns, record->gap_until_ns);
	if (starts || record->kind == RECORD_EXIT) {
		forget_owner(spans, record->tid);
		/* Go's main thread lasts as long as its process. */
		if (record->tid == record->pid)
			forget_goroutines(spans, record->pid);
	}
	/*
	 * A new thread is known to have no labels, whereas older ones may have lost hits in a gap.
	 */
	for (uint32_t i = 0; starts && spans->gap_until_ns && i < spans->events->spans; i++)
		states_of(spans, record->pid, record->tid)[i].known_since_ns = record->time_ns;
}

/*
 * Iterates over an owner's states from the most recently hit to the least. Returns the state after
 * `later` in that order, or the first if `later` is NULL.
 */
static const struct span_state *previous_state(const struct spans *spans,
					       const struct span_state *states,
					       const struct span_state *later)
{
	const struct span_state *best = NULL;

	for (const struct span_state *s = states; s < states + spans->events->spans; s++)
		if ((!later || (COMPARE(s->known_since_ns, later->known_since_ns)
					?: COMPARE(s, later)) < 0) &&
		    (!best || s->known_since_ns >= best->known_since_ns))
			best = s;
	return best;
}

/*
 * Whether a timed call is still running. No probe fires when an exception leaves a call, so this
 * looks for the call's frame in the sample's stack.
 */
static bool is_running(const struct span_opening *call, const struct span_query *query, bool is_go)
{
	const struct unwound *unwound = &query->unwound;
	uint64_t cfa = call->position + HOST_CALL_FRAME_SIZE;

	for (size_t i = 0; i + 1 < unwound->depth; i++)
		if (unwound->frames[i + 1].runtime_addr + 1 == call->return_addr &&
		    (is_go || unwound->frames[i].cfa == cfa))
			return true;
	if (unwound->depth && unwound->end == STACK_COMPLETE)
		return false;
	return !call->seems_abandoned && (is_go || query->stack_pointer <= call->position);
}

/* Appends labels innermost first, since the first label with a given key wins. */
static bool read_state(const struct spans *spans, const struct span_state *state,
		       const struct span_query *query, bool is_go, field_list *out)
{
	for (size_t i = state->openings.count; i--;) {
		const struct span_opening *opening = &state->openings.items[i];

		if (spans->events->events.items[opening->event].reports_hits)
			continue;
		if (opening->return_addr && !is_running(opening, query, is_go))
			continue;
		if (query->is_in_span && opening->sample)
			*query->is_in_span = true;
		for (size_t j = 0; j < opening->count; j++)
			vec_push(out, opening->labels[j]);
		/* The outer calls of a recursion would only repeat the same keys. */
		if (opening->is_unreadable || opening->return_addr)
			return !opening->is_unreadable;
	}
	return !state->has_unknown_base || state->openings.count;
}

/* Whether a probe of `span`, or of any span if `span` is 0, has been removed from the target. */
static bool is_removed(const struct spans *spans, uint32_t span)
{
	vec_for(index, &spans->removed) {
		const struct event *event = &spans->events->events.items[*index];

		if (!event->callee_group && (span ? event->span == span : event->span != 0))
			return true;
	}
	return false;
}

bool spans_is_removed(const struct spans *spans, const struct event *event)
{
	return id_vec_contains(&spans->removed, event_index(spans->events, event));
}

static bool read_owner(const struct spans *spans, const struct span_state *states,
		       const struct span_query *query, bool is_go, field_list *out)
{
	bool is_known = true;

	for (const struct span_state *state = NULL; (state = previous_state(spans, states, state));)
		is_known &= state->known_since_ns >= spans->gap_until_ns && !state->dropped &&
			    !is_removed(spans, state - states + 1) &&
			    read_state(spans, state, query, is_go, out);
	return is_known;
}

bool spans_have_goroutine(const struct spans *spans, uint32_t pid, uint64_t goroutine)
{
	return goroutine && map_get(&spans->owners, owner_key(pid, 0, goroutine));
}

bool spans_read(const struct spans *spans, const struct span_query *query, field_list *out)
{
	const struct span_state *thread = map_get_pointer(&spans->owners, query->tid);
	bool has_goroutines = map_get(&spans->goroutines, query->pid);
	const struct span_state *goroutine =
		has_goroutines && query->goroutine
			? map_get_pointer(&spans->owners,
					  owner_key(query->pid, 0, query->goroutine))
			: NULL;
	/* Without registers, there is no telling which goroutine runs. */
	bool is_known = !has_goroutines || query->stack_pointer;

	if (goroutine)
		is_known &= read_owner(spans, goroutine, query, true, out);
	if (thread)
		is_known &= read_owner(spans, thread, query, false, out);
	return is_known && (thread || goroutine || (!spans->gap_until_ns && !is_removed(spans, 0)));
}
