#include "lib/label/spans.h"

#include "lib/label/fields.h"

enum {
	DEEPEST_NESTING = 256
};

struct opening {
	struct field *labels;
	size_t count;
	bool is_unreadable;
};

struct span_state {
	VEC(struct opening) openings; /* outermost first */
	size_t unkept;		      /* openings beyond the deepest */
	uint64_t known_since_ns;      /* a gap that ends later voids `openings` */
	bool has_unknown_base;	      /* more may be open beneath them */
};

static void forget_openings(struct span_state *state)
{
	vec_for(opening, &state->openings)
		free(opening->labels);
	state->openings.count = 0;
	state->unkept = 0;
}

static void free_states(const struct spans *spans, struct span_state *states)
{
	for (uint32_t i = 0; states && i < spans->count; i++) {
		forget_openings(&states[i]);
		vec_release(&states[i].openings);
	}
	free(states);
}

void spans_release(struct spans *spans)
{
	map_for(slot, &spans->threads)
		free_states(spans, slot->pointer);
	map_release(&spans->threads);
}

static struct span_state *states_of(struct spans *spans, uint32_t tid)
{
	struct span_state *states = map_get_pointer(&spans->threads, tid);

	if (!states) {
		states = xcalloc(spans->count, sizeof(*states));
		map_put_pointer(&spans->threads, tid, states);
	}
	return states;
}

static struct opening opening_of(const struct field *labels, size_t count)
{
	struct opening opening = { .labels = fields_copy(labels, count), .count = count };

	for (size_t i = 0; i < count; i++)
		opening.is_unreadable |=
			labels[i].kind == VALUE_NULL && labels[i].bits == FIELD_UNREADABLE;
	return opening;
}

void spans_hit(struct spans *spans, const struct record *record, const struct event *event,
	       const struct field *labels, size_t count)
{
	struct span_state *state = &states_of(spans, record->tid)[event->span - 1];
	bool is_void = state->known_since_ns < spans->gap_until_ns;

	if (is_void || !event->nests)
		forget_openings(state);
	state->has_unknown_base |= is_void && event->nests;
	state->known_since_ns = record->time_ns;
	if (event->use != USE_CLOSE && state->openings.count < DEEPEST_NESTING)
		vec_push(&state->openings, opening_of(labels, count));
	else if (event->use != USE_CLOSE)
		state->unkept++;
	else if (state->unkept)
		state->unkept--;
	else if (state->openings.count)
		free(state->openings.items[--state->openings.count].labels);
}

static void forget_thread(struct spans *spans, uint32_t tid)
{
	free_states(spans, map_get_pointer(&spans->threads, tid));
	map_remove(&spans->threads, tid);
}

void spans_apply(struct spans *spans, const struct record *record)
{
	bool starts =
		record->kind == RECORD_FORK || (record->kind == RECORD_COMM && record->comm.exec);

	if (!spans->count)
		return;
	if (record->kind == RECORD_GAP)
		spans->gap_until_ns = MAX(spans->gap_until_ns, record->gap_until_ns);
	if (starts || record->kind == RECORD_EXIT)
		forget_thread(spans, record->tid);
	/* It is known to have no labels, which is more than can be said of older threads. */
	for (uint32_t i = 0; starts && spans->gap_until_ns && i < spans->count; i++)
		states_of(spans, record->tid)[i].known_since_ns = record->time_ns;
}

/* The state whose last hit comes next before that of `later`, or the very last if that is NULL. */
static const struct span_state *previous_state(const struct spans *spans,
					       const struct span_state *states,
					       const struct span_state *later)
{
	const struct span_state *best = NULL;

	for (const struct span_state *s = states; s < states + spans->count; s++)
		if ((!later || (COMPARE(s->known_since_ns, later->known_since_ns)
					?: COMPARE(s, later)) < 0) &&
		    (!best || s->known_since_ns >= best->known_since_ns))
			best = s;
	return best;
}

bool spans_read(const struct spans *spans, uint32_t tid, field_list *out)
{
	const struct span_state *states = map_get_pointer(&spans->threads, tid);
	bool is_known = true;

	if (!states)
		return !spans->gap_until_ns;
	for (const struct span_state *state = NULL;
	     (state = previous_state(spans, states, state));) {
		if (state->known_since_ns < spans->gap_until_ns || state->unkept) {
			is_known = false;
			continue;
		}
		is_known &= !state->has_unknown_base || state->openings.count;
		/* Latest and innermost first, since the first of equal keys wins. */
		for (size_t i = state->openings.count; i--;) {
			const struct opening *opening = &state->openings.items[i];

			for (size_t j = 0; j < opening->count; j++)
				vec_push(out, opening->labels[j]);
			if (opening->is_unreadable) {
				is_known = false;
				break;
			}
		}
	}
	return is_known;
}
