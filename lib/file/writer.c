#include "lib/file/writer.h"

#include "lib/base/units.h"
#include "lib/file/chunk.h"
#include "lib/file/late_names.h"
#include "lib/file/metadata.h"
#include "lib/file/samples.h"

enum {
	FULL_CHUNK = 4 << 20,
	FORGET_AT_MEMORY = 64 << 20,
	FORGET_AFTER_S = 300,
};

struct writer {
	struct sample_sink sink;
	struct profile *profile;
	const struct profile *described;
	struct chunk_writer chunks;
	struct sample_encoder samples;
	struct buffer payload, body;
	uint32_t unwritten[SECTION_TABLES_END]; /* each table's first entry that the file lacks */
	size_t interned_at_flush;
	size_t notes_written;
	uint64_t tables_since_ns;
};

/* Moves the finished body into the payload. */
static void end_section(struct writer *w, enum section_kind kind)
{
	buffer_add_varint(&w->payload, kind);
	buffer_add_blob(&w->payload, buffer_bytes(&w->body));
	w->body.size = 0;
}

static struct error *end_chunk(struct writer *w, enum chunk_kind kind)
{
	struct bytes payload = buffer_bytes(&w->payload);

	w->payload.size = 0;
	return chunk_write(&w->chunks, kind, payload);
}

static struct error *write_head(struct writer *w)
{
	run_encode(&w->body, w->described);
	end_section(w, SECTION_RUN);
	for (size_t i = 0; i < w->described->events.count; i++) {
		event_encode(&w->body, w->described, i);
		end_section(w, SECTION_EVENT);
	}
	return end_chunk(w, CHUNK_HEAD);
}

static void start_tables(struct writer *w)
{
	for (size_t kind = 0; kind < SECTION_TABLES_END; kind++)
		w->unwritten[kind] = 1;
	w->interned_at_flush = 0;
	w->notes_written = 0;
	w->tables_since_ns = w->profile->end_ns ?: w->profile->start_ns;
}

static size_t interned_size(const struct tables *t)
{
	return t->strings.stored_bytes + t->sets.stored_bytes + t->layouts.stored_bytes +
	       8 * (t->stacks.count + t->frames.count);
}

static struct error *write_names_of(struct writer *w, const struct late_program *program)
{
	size_t done = 0;

	do {
		done = late_encode(&w->body, program, done);
		end_section(w, SECTION_LATE_LINES);
		if (w->payload.size >= FULL_CHUNK)
			TRY(end_chunk(w, CHUNK_NAMES));
	} while (done < program->table.symbols.count);
	return NULL;
}

/* Late names come after a data chunk whose SECTION_NAMES_FOLLOW tells readers to look ahead. */
static struct error *write_late_names(struct writer *w)
{
	struct late_names *late = &w->profile->late;

	map_for(slot, &late->programs)
		for (const struct late_program *p = slot->pointer; p; p = p->same_pid)
			TRY(write_names_of(w, p));
	late_names_clear(late);
	return w->payload.size ? end_chunk(w, CHUNK_NAMES) : NULL;
}

struct error *writer_flush(struct writer *w)
{
	const struct tables *tables = &w->profile->tables;

	if (w->profile->late.expected)
		end_section(w, SECTION_NAMES_FOLLOW);
	for (enum section_kind kind = SECTION_STRINGS; kind < SECTION_TABLES_END; kind++) {
		if (w->unwritten[kind] == entries_end(tables, kind))
			continue;
		entries_encode(&w->body, tables, kind, w->unwritten[kind]);
		end_section(w, kind);
		w->unwritten[kind] = entries_end(tables, kind);
	}
	w->interned_at_flush = interned_size(tables);
	if (w->samples.count) {
		sample_encoder_finish(&w->samples, &w->body);
		end_section(w, SECTION_SAMPLES);
	}
	for (; w->notes_written < w->profile->notes.count; w->notes_written++) {
		buffer_add_text(&w->body, w->profile->notes.items[w->notes_written]);
		end_section(w, SECTION_NOTE);
	}
	status_encode(&w->body, w->described);
	end_section(w, SECTION_STATUS);
	TRY(end_chunk(w, CHUNK_DATA));
	return write_late_names(w);
}

static struct error *writer_take(struct sample_sink *sink, const struct sample *sample)
{
	struct writer *w = CONTAINER_OF(sink, struct writer, sink);

	sample_encoder_add(&w->samples, sample);
	if (sample_encoder_size(&w->samples) + interned_size(&w->profile->tables) -
		    w->interned_at_flush <
	    FULL_CHUNK)
		return NULL;
	return writer_flush(w);
}

struct error *writer_open(int fd, struct profile *profile, struct writer **out)
{
	return writer_open_with(&(struct writer_options){ fd, profile, profile, NULL }, out);
}

struct error *writer_open_with(const struct writer_options *options, struct writer **out)
{
	SCOPED(drop_writer) struct writer *w = xcalloc(1, sizeof(*w));

	w->sink.take = writer_take;
	w->profile = options->profile;
	w->described = options->described;
	w->chunks = chunk_writer_of(options->fd);
	w->chunks.series = options->series;

	start_tables(w);
	/* Write the head chunk twice: if no copy is intact, nothing else can be read. */
	TRY(write_head(w));
	TRY(write_head(w));
	*out = MOVE(w);
	return NULL;
}

struct sample_sink *writer_sink(struct writer *w)
{
	return &w->sink;
}

bool writer_should_forget(const struct writer *w)
{
	return tables_memory(&w->profile->tables) > FORGET_AT_MEMORY ||
	       w->profile->end_ns > w->tables_since_ns + FORGET_AFTER_S * NS_PER_S;
}

struct error *writer_forget(struct writer *w)
{
	TRY(writer_flush(w));
	tables_reset(&w->profile->tables);
	start_tables(w);
	TRY(end_chunk(w, CHUNK_FORGET));
	return write_head(w);
}

uint64_t writer_size(const struct writer *w)
{
	return w->chunks.written;
}

void writer_free(struct writer *w)
{
	if (!w)
		return;
	chunk_writer_release(&w->chunks);
	sample_encoder_release(&w->samples);
	buffer_release(&w->payload);
	buffer_release(&w->body);
	free(w);
}
