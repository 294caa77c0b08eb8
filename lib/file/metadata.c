#include "lib/file/metadata.h"

static void put_text(struct buffer *out, const char *text)
{
	buffer_add_blob(out, bytes_of(text ?: ""));
}

static void get_text(struct cursor *c, char **out)
{
	struct bytes text = cursor_blob(c);

	free(*out);
	*out = xstrndup(text.data, text.size);
}

void run_encode(struct buffer *out, const struct profile *p)
{
	buffer_add_varint(out, p->start_ns);
	buffer_add_varint(out, p->start_wall_ns);
	put_text(out, p->target);
	put_text(out, p->host);
	put_text(out, p->kernel);
	if (p->run_start_ns)
		buffer_add_varint(out, p->run_start_ns);
}

void run_decode(struct cursor *c, struct profile *p)
{
	p->start_ns = cursor_varint(c);
	p->start_wall_ns = cursor_varint(c);
	get_text(c, &p->target);
	get_text(c, &p->host);
	get_text(c, &p->kernel);
	p->run_start_ns = cursor_more(c) ? cursor_varint(c) : 0;
}

void event_encode(struct buffer *out, const struct profile *p, size_t index)
{
	const struct profile_event *e = &p->events.items[index];
	const uint64_t numbers[] = { index,
				     e->kind,
				     e->sampling.frequency,
				     e->sampling.period,
				     e->sampling.call_graph,
				     e->sampling.stack_size,
				     e->user_only };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		buffer_add_varint(out, numbers[i]);
	put_text(out, e->name);
	put_text(out, e->unit_name);
	put_text(out, e->format);
}

void event_decode(struct cursor *c, struct profile *p)
{
	uint64_t index = cursor_varint(c);

	/* Head chunks are written more than once, so ignore an event that is already known. */
	if (index != p->events.count || index >= MAX_EVENTS)
		return;

	struct profile_event e = { .kind = cursor_varint(c) };

	e.sampling.frequency = cursor_varint(c);
	e.sampling.period = cursor_varint(c);
	e.sampling.call_graph = cursor_varint(c);
	e.sampling.stack_size = cursor_varint(c);
	e.user_only = cursor_varint(c);
	get_text(c, &e.name);
	get_text(c, &e.unit_name);
	get_text(c, &e.format);
	profile_add_event(p, e);
}

static void put_span_counts(struct buffer *out, const struct span_counts *counts)
{
	buffer_add_varint(out, counts->unclosed);
	buffer_add_varint(out, counts->unopened);
	buffer_add_varint(out, counts->unfollowed);
	buffer_add_varint(out, counts->probe_ns);
	buffer_add_varint(out, counts->inside_ns);
}

static void get_span_counts(struct cursor *c, struct span_counts *counts)
{
	counts->unclosed = cursor_varint(c);
	counts->unopened = cursor_varint(c);
	counts->unfollowed = cursor_varint(c);
	counts->probe_ns = cursor_varint(c);
	counts->inside_ns = cursor_varint(c);
}

void status_encode(struct buffer *out, const struct profile *p)
{
	const struct work_stats *stats = &p->recorder_stats;
	const uint64_t numbers[] = {
		p->end_ns - p->start_ns, p->finished,	   p->exit_status - NO_EXIT_STATUS,
		p->lost_sideband,	 p->throttles,	   stats->objects_opened,
		stats->objects_reused,	 stats->rule_hits, stats->rule_misses,
		p->events.count,
	};

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		buffer_add_varint(out, numbers[i]);
	vec_for(event, &p->events)
		buffer_add_varint(out, event->lost);
	vec_for(event, &p->events)
		if (event->kind == PROFILE_SPAN)
			put_span_counts(out, &event->spans);
	vec_for(event, &p->events)
		buffer_add_varint(out, event->skipped);
	vec_for(event, &p->events) {
		buffer_add_varint(out, event->coverage.cpu_ns);
		buffer_add_varint(out, event->coverage.unsampled_ns);
		buffer_add_varint(out, event->coverage.causes);
	}
	buffer_add_varint(out, p->overhead.cpu_ns);
	buffer_add_varint(out, p->overhead.cost_ns);
	put_text(out, p->overhead.advice);
}

void status_decode(struct cursor *c, struct profile *p)
{
	p->end_ns = p->start_ns + cursor_varint(c);
	p->finished = cursor_varint(c);
	p->exit_status = (int)(cursor_varint(c) & 0x1ffff) + NO_EXIT_STATUS;
	p->lost_sideband = cursor_varint(c);
	p->throttles = cursor_varint(c);
	p->recorder_stats.objects_opened = cursor_varint(c);
	p->recorder_stats.objects_reused = cursor_varint(c);
	p->recorder_stats.rule_hits = cursor_varint(c);
	p->recorder_stats.rule_misses = cursor_varint(c);

	uint64_t count = cursor_varint(c);

	for (size_t i = 0; i < count && i < p->events.count; i++)
		p->events.items[i].lost = cursor_varint(c);
	vec_for(event, &p->events)
		if (event->kind == PROFILE_SPAN && count == p->events.count)
			get_span_counts(c, &event->spans);
	vec_for(event, &p->events)
		if (count == p->events.count && cursor_more(c))
			event->skipped = cursor_varint(c);
	if (count != p->events.count || !cursor_more(c))
		return;
	vec_for(event, &p->events) {
		event->coverage.cpu_ns = cursor_varint(c);
		event->coverage.unsampled_ns = cursor_varint(c);
		event->coverage.causes = cursor_varint(c);
	}
	p->overhead.cpu_ns = cursor_varint(c);
	p->overhead.cost_ns = cursor_varint(c);
	get_text(c, &p->overhead.advice);
	if (!*p->overhead.advice)
		free(MOVE(p->overhead.advice));
}
