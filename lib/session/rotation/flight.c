#include "lib/session/rotation/flight.h"

#include "lib/base/units.h"

#define SHORTEST_SEGMENT_NS (500 * NS_PER_MS)
#define SHORTEST_SEQUEL_NS (100 * NS_PER_MS)
#define LONGEST_SEQUEL_NS (5 * NS_PER_S)

enum {
	SEGMENTS = 8,
	MEMORY_LIMIT = 128 << 20,
};

static bool is_due(const struct flight *f, uint64_t now_ns)
{
	return f->cause && now_ns >= f->due_ns && !dump_is_running(&f->dump);
}

bool flight_wants_segment(const struct flight *f, uint64_t start_ns, uint64_t now_ns, uint64_t size)
{
	return is_due(f, now_ns) || size >= MEMORY_LIMIT / SEGMENTS ||
	       now_ns >= start_ns + MAX(f->last_ns / SEGMENTS, SHORTEST_SEGMENT_NS);
}

static void drop_old_segments(struct flight *f, uint64_t now_ns)
{
	uint64_t size = 0, needed_ns = f->cause ? MIN(f->cause_ns, now_ns) : now_ns;

	vec_for(segment, &f->segments)
		size += segment->size;
	while (f->segments.count > 1) {
		struct segment *oldest = f->segments.items;
		bool is_needed = oldest->end_ns + f->last_ns > needed_ns;

		if (is_needed && size <= MEMORY_LIMIT)
			return;
		if (is_needed)
			notify(&f->warnings,
			       "the samples of --last exceed %d MiB, so dumps cover less time; lower the rate, or use --rotate",
			       MEMORY_LIMIT >> 20);
		size -= oldest->size;
		close(oldest->fd);
		memmove(oldest, oldest + 1, --f->segments.count * sizeof(*oldest));
	}
}

struct error *flight_add_segment(struct flight *f, struct segment segment)
{
	vec_push(&f->segments, segment);
	drop_old_segments(f, segment.end_ns);
	if (!is_due(f, segment.end_ns))
		return NULL;
	f->dump_cause = MOVE(f->cause);
	f->quiet_until_ns = segment.end_ns + MAX(f->last_ns, NS_PER_S);
	return dump_start(&f->dump, f->series, &f->segments);
}

void flight_trigger(struct flight *f, const char *cause, uint64_t time_ns)
{
	uint64_t sequel_ns = MIN(MAX(f->last_ns / 10, SHORTEST_SEQUEL_NS), LONGEST_SEQUEL_NS);

	if (f->cause)
		return;
	f->cause = cause;
	f->cause_ns = time_ns;
	f->due_ns = MAX(time_ns + sequel_ns, f->quiet_until_ns);
}

void flight_demand(struct flight *f, const char *cause, uint64_t time_ns)
{
	flight_trigger(f, cause, time_ns);
	f->due_ns = MIN(f->due_ns, time_ns);
}

struct error *flight_collect(struct flight *f, bool waits)
{
	const struct dump *dump = &f->dump;

	if (!dump_is_running(dump) || !(waits || dump->is_done))
		return NULL;
	TRY(dump_finish(&f->dump));
	notify(&f->remarks, "%s: %s sample%s of the last %s, %s in %s", f->dump_cause,
	       format_count(dump->samples).text, plural(dump->samples),
	       format_duration(dump->length_ns).text, format_size(dump->bytes).text, dump->path);
	return NULL;
}

void flight_release(struct flight *f)
{
	error_free(dump_finish(&f->dump));
	free(MOVE(f->dump.path));
	segments_release(&f->segments);
}
