#include "lib/file/reader.h"

#include "lib/base/units.h"
#include "lib/file/chunk.h"
#include "lib/file/late_names.h"
#include "lib/file/memory_budget.h"
#include "lib/file/metadata.h"
#include "lib/file/samples.h"
#include "lib/file/tracepoints.h"

struct reader {
	struct chunk_reader chunks;
	struct renumbering numbers;
	struct memory_budget budget;
	struct sample_context last_context;
	uint16_t epoch;
	size_t safe_events;
	struct profile *profile;
	struct sample_sink *sink;
	uint64_t orphans; /* samples that refer to table entries or events lost to damage */
	uint64_t bad_sections;
	VEC(struct raw_stack) raw_stacks;
};

static void reader_release(struct reader *r)
{
	chunk_reader_release(&r->chunks);
	renumbering_release(&r->numbers);
	memory_budget_release(&r->budget);
	vec_release(&r->raw_stacks);
}

static struct error *check_memory(struct reader *r, uint64_t coming)
{
	return memory_budget_check(&r->budget, stream_offset(r->chunks.in),
				   tables_memory(&r->profile->tables) + coming);
}

static struct error *deliver(struct reader *r, const struct sample *sample, uint64_t number)
{
	if (memcmp(&r->last_context, &sample->context, sizeof(r->last_context)) != 0)
		r->budget.charged += SAMPLE_CHARGE;
	r->last_context = sample->context;
	if (sample->raw || number % 1024 == 0)
		TRY(check_memory(r, 0));
	return r->sink->take(r->sink, sample);
}

/*
 * Checks the memory budget before a section is decoded. The factors are the most memory that one
 * byte of each kind of section can expand to.
 */
static struct error *check_section_memory(struct reader *r, uint64_t kind,
					  const struct cursor *body)
{
	bool is_table = kind < SECTION_TABLES_END;

	if (kind == SECTION_SAMPLES || kind > SECTION_LATE_LINES)
		return NULL;
	if (!is_table)
		r->budget.charged += body->left * (kind >= SECTION_LATE_NAMES ? 8 : 1);
	return check_memory(r, !is_table ? 0 : body->left * (kind == SECTION_STRINGS ? 4 : 16));
}

static void make_new_events_safe(struct reader *r)
{
	tracepoints_make_safe(r->profile, r->safe_events);
	r->safe_events = r->profile->events.count;
}

static void list_raw_stacks(struct reader *r, struct sample_decoder ahead)
{
	struct sample sample;

	r->raw_stacks.count = 0;
	while (ahead.left && sample_decoder_next(&ahead, &r->numbers, &sample) &&
	       !r->numbers.missed)
		if (sample.raw && sample.raw->state.stack.size)
			vec_push(&r->raw_stacks, *sample.raw);
}

static struct error *read_samples(struct reader *r, struct cursor *body)
{
	struct sample_decoder decoder;
	struct sample sample;
	bool has_raw_stacks = false;

	make_new_events_safe(r);

	for (sample_decoder_init(&decoder, body); decoder.left;) {
		r->numbers.missed = false;
		if (!sample_decoder_next(&decoder, &r->numbers, &sample)) {
			body->overrun = true;
			break;
		}
		if (r->numbers.missed || sample.context.event >= r->profile->events.count) {
			r->orphans++;
			continue;
		}
		decoder.raw.starts_batch = sample.raw && !has_raw_stacks;
		if (decoder.raw.starts_batch) {
			list_raw_stacks(r, decoder);
			decoder.raw.upcoming = r->raw_stacks.items;
			decoder.raw.upcoming_count = r->raw_stacks.count;
			has_raw_stacks = true;
		}
		TRY(deliver(r, &sample, decoder.left));
	}
	return NULL;
}

/* Scans the rest of the file for late JIT names (CHUNK_NAMES), and then seeks back. */
static struct error *fetch_late_names(struct reader *r)
{
	struct stream *in = r->chunks.in;
	SCOPED(chunk_reader_release)
	struct chunk_reader ahead = chunk_reader_of(in);
	uint64_t offset = stream_offset(in);
	struct chunk chunk;

	ahead.only_kind = CHUNK_NAMES;
	r->profile->late.expected = true;
	TRY(stream_make_seekable(in));
	do {
		TRY(chunk_read(&ahead, &chunk));
		for (struct cursor c = cursor_of(chunk.payload); cursor_more(&c);) {
			uint64_t kind = cursor_varint(&c);
			struct cursor body = cursor_of(cursor_blob(&c));

			TRY(check_section_memory(r, kind, &body));
			if (kind == SECTION_LATE_NAMES || kind == SECTION_LATE_LINES)
				late_decode(&body, &r->profile->late, kind == SECTION_LATE_LINES);
			r->bad_sections += c.overrun || body.overrun;
		}
	} while (chunk.kind);
	stream_seek(in, offset);
	return NULL;
}

static struct error *read_section(struct reader *r, uint64_t kind, struct cursor *body)
{
	TRY(check_section_memory(r, kind, body));
	if (kind >= SECTION_STRINGS && kind < SECTION_TABLES_END) {
		body->overrun = !entries_decode(body, &r->profile->tables, kind, &r->numbers);
		return memory_budget_check_depths(&r->budget, &r->profile->tables);
	} else if (kind == SECTION_SAMPLES) {
		return read_samples(r, body);
	} else if (kind == SECTION_NAMES_FOLLOW && !r->profile->late.expected) {
		return fetch_late_names(r);
	} else if (kind == SECTION_RUN) {
		run_decode(body, r->profile);
	} else if (kind == SECTION_EVENT) {
		event_decode(body, r->profile);
	} else if (kind == SECTION_STATUS) {
		status_decode(body, r->profile);
	} else if (kind == SECTION_NOTE) {
		SCOPED(drop_memory) char *note = xstrndup((const char *)body->pos, body->left);

		profile_add_note(r->profile, note);
	}
	return NULL;
}

static struct error *read_chunk(struct reader *r, const struct chunk *chunk)
{
	struct cursor c = cursor_of(chunk->payload);

	/* A change of epoch reveals a CHUNK_FORGET even if that chunk was destroyed. */
	if (chunk->kind == CHUNK_FORGET || chunk->epoch != r->epoch)
		renumbering_release(&r->numbers);
	r->epoch = chunk->epoch;
	while (cursor_more(&c)) {
		uint64_t kind = cursor_varint(&c);
		struct cursor body = cursor_of(cursor_blob(&c));

		if (!c.overrun)
			TRY(read_section(r, kind, &body));
		r->bad_sections += c.overrun || body.overrun;
	}
	return NULL;
}

static void note_what_is_missing(struct reader *r)
{
	SCOPED(buffer_release) struct buffer note = { 0 };
	const struct chunk_reader *chunks = &r->chunks;
	uint64_t parts = chunks->missing_chunks + r->bad_sections;

	if (chunks->header_is_damaged)
		vec_push(
			&r->profile->notes,
			xstrdup("the recording's file header is damaged, but no samples were lost"));
	if (chunks->repeated_chunks)
		vec_push(&r->profile->notes,
			 xasprintf(
				 "the recording repeats %s chunk%s, whose samples are counted once",
				 format_count(chunks->repeated_chunks).text,
				 plural(chunks->repeated_chunks)));
	/* The file header of an appended recording is skipped too, but is not damage. */
	if (chunks->foreign_chunks || chunks->repeated_chunks)
		r->chunks.skipped_bytes -=
			chunks->skipped_bytes == FILE_HEADER_SIZE ? FILE_HEADER_SIZE : 0;
	if (chunks->foreign_chunks)
		vec_push(
			&r->profile->notes,
			xstrdup("another recording is appended to this one, and is left out; keep each in a file of its own, and name them all to merge them"));
	if (parts || chunks->skipped_bytes || r->orphans) {
		buffer_printf(&note, "the recording is damaged: %s unreadable part%s (%s)",
			      format_count(parts).text, plural(parts),
			      format_size(chunks->skipped_bytes).text);
		if (r->orphans)
			buffer_printf(&note,
				      ", and %s later sample%s that referred to the damaged data,",
				      format_count(r->orphans).text, plural(r->orphans));
		buffer_add_text(&note, " had to be left out; use an intact copy if there is one");
		vec_push(&r->profile->notes, xstrdup(buffer_text(&note)));
	}
	if (!r->profile->finished)
		vec_push(
			&r->profile->notes,
			xasprintf(
				"the recording is incomplete (still being written, cut short, or its recorder was killed); showing its first %s",
				format_duration(r->profile->end_ns -
						MIN(r->profile->start_ns, r->profile->end_ns))
					.text));
}

struct error *recording_read(int fd, struct profile *profile, struct sample_sink *sink)
{
	SCOPED(stream_release) struct stream in = stream_of_fd(fd);

	return recording_read_stream(&in, profile, sink);
}

struct error *recording_read_stream(struct stream *in, struct profile *profile,
				    struct sample_sink *sink)
{
	SCOPED(reader_release)
	struct reader r = { .chunks = chunk_reader_of(in), .profile = profile, .sink = sink };
	struct chunk chunk;

	TRY(chunk_reader_start(&r.chunks));
	do {
		TRY(chunk_read(&r.chunks, &chunk));
		if (chunk.kind && chunk.kind <= CHUNK_FORGET)
			TRY(read_chunk(&r, &chunk));
	} while (chunk.kind);
	if (!profile->events.count)
		return error_new(ERROR_CORRUPT,
				 "it ends, or is damaged, before its list of events; record again");
	make_new_events_safe(&r);
	note_what_is_missing(&r);
	return NULL;
}

static struct error *refuse_sample(struct sample_sink *sink UNUSED,
				   const struct sample *sample UNUSED)
{
	return error_new(ERROR_CORRUPT, "its head chunk is damaged");
}

struct error *recording_read_head(struct stream *in, struct profile *profile)
{
	SCOPED(reader_release)
	struct reader r = { .chunks = chunk_reader_of(in), .profile = profile };
	struct chunk chunk;

	TRY(chunk_reader_start(&r.chunks));
	TRY(chunk_read(&r.chunks, &chunk));
	r.sink = &(struct sample_sink){ refuse_sample };
	return chunk.kind == CHUNK_HEAD ? read_chunk(&r, &chunk) : NULL;
}
