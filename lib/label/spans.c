#include "lib/label/spans.h"

#include "lib/record/gap.h"

enum {
	DEEPEST_NESTING = 256
};

struct opening {
	struct field *labels; /* one allocation, with their text behind them */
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
	size_t size = count * sizeof(*labels);

	for (size_t i = 0; i < count; i++)
		size += labels[i].text.size;

	struct opening opening = { .labels = xmalloc(size) };
	char *text = (char *)(opening.labels + count);

	for (const struct field *label = labels; label < labels + count; label++) {
		if (label->kind == VALUE_NULL) {
			opening.is_unreadable |= label->bits == FIELD_UNREADABLE;
			continue;
		}
		opening.labels[opening.count] = *label;
		if (label->text.size)
			opening.labels[opening.count].text.data =
				memcpy(text, label->text.data, label->text.size);
		text += label->text.size;
		opening.count++;
	}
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
	spans->gap_until_ns = MAX(spans->gap_until_ns, record_gap_end_ns(record));
	if (starts || record->kind == RECORD_EXIT)
		forget_thread(spans, record->tid);
	/* It is known to have no labels, which is more than can be said of older threads. */
	for (uint32_t i = 0; starts && spans->gap_until_ns && i < spans->count; i++)
		states_of(spans, record->tid)[i].known_since_ns = record->time_ns;
}

bool spans_read(const struct spans *spans, uint32_t tid, field_list *out)
{
	const struct span_state *states = map_get_pointer(&spans->threads, tid);
	bool is_known = true;

	if (!states)
		return !spans->gap_until_ns;
	for (const struct span_state *state = states; state < states + spans->count; state++) {
		if (state->known_since_ns < spans->gap_until_ns || state->unkept) {
			is_known = false;
			continue;
		}
		is_known &= !state->has_unknown_base || state->openings.count;
		/* Innermost first, since the first of equal keys wins. */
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
