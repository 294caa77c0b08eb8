/*
 * Usage: oversized strings|sets|samples|names|stack DEPTH|ladder DEPTH|function NAME
 * Writes a small recording with sound checksums that stands for a great deal: far more of one
 * kind of section than the limit allows, or one sample with such a stack or function. In a ladder,
 * two functions call each other, and each level has a sample.
 */
#include "lib/file/chunk.h"
#include "lib/file/writer.h"
#include "tests/unit/synthetic.h"

enum {
	HEAD_CHUNKS = 2,
	CHUNKS = 8,
	ITEMS = 4 << 20
};

static void add_repeated(struct buffer *out, size_t count, struct bytes item)
{
	size_t start = out->size, size = count * item.size;

	buffer_reserve(out, size);
	buffer_add(out, item.data, item.size);
	while (out->size < start + size)
		buffer_add(out, out->data + start,
			   MIN(out->size - start, start + size - out->size));
}

#define ITEM(...) ((struct bytes){ (uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }) })

static void add_column(struct buffer *out, size_t count, struct bytes item)
{
	buffer_add_varint(out, count * item.size);
	add_repeated(out, count, item);
}

/* One entry, of a number of items that are `width` zeros in `column`. */
static void add_entry(struct buffer *out, uint32_t id, size_t count, int column, size_t width)
{
	SCOPED(buffer_release) struct buffer first = { 0 };

	buffer_add_varint(out, id);
	buffer_add_varint(out, 1);
	buffer_add_varint(&first, count);
	if (!column)
		add_repeated(&first, count * width, ITEM(0));
	buffer_add_blob(out, buffer_bytes(&first));
	add_column(out, column ? count * width : 1, ITEM(0));
}

static void add_samples(struct buffer *out)
{
	buffer_add_varint(out, ITEMS);
	for (int column = 0; column < SAMPLE_COLUMNS; column++)
		if (column == COLUMN_CPU)
			add_column(out, ITEMS / 2, ITEM(0, 1));
		else
			add_column(out, column == COLUMN_STATE ? 2 * ITEMS : ITEMS, ITEM(0));
}

static enum section_kind add_body(struct buffer *out, const char *what, uint32_t number)
{
	if (!strcmp(what, "strings")) {
		add_entry(out, number, 14 * ITEMS + number, 1, 1);
		return SECTION_STRINGS;
	}
	if (!strcmp(what, "sets")) {
		add_entry(out, number, 4 * ITEMS + number, 0, 2);
		return SECTION_SETS;
	}
	if (!strcmp(what, "samples")) {
		add_samples(out);
		return SECTION_SAMPLES;
	}
	buffer_add_varint(out, number);
	buffer_add_varint(out, 0);
	add_repeated(out, ITEMS, ITEM(1, 1, 0, 1, 'f'));
	return SECTION_LATE_NAMES;
}

static struct error *write_sections(const char *what, uint64_t written)
{
	SCOPED(chunk_writer_release)
	struct chunk_writer out = { .fd = STDOUT_FILENO,
				    .written = written,
				    .sequence = HEAD_CHUNKS };

	TRY(chunk_write(&out, CHUNK_DATA, ITEM(SECTION_NAMES_FOLLOW, 0)));
	for (uint32_t number = 1; number <= CHUNKS; number++) {
		SCOPED(buffer_release) struct buffer body = { 0 }, payload = { 0 };
		enum section_kind kind = add_body(&body, what, number);

		buffer_add_varint(&payload, kind);
		buffer_add_blob(&payload, buffer_bytes(&body));
		TRY(chunk_write(&out, kind == SECTION_LATE_NAMES ? CHUNK_NAMES : CHUNK_DATA,
				buffer_bytes(&payload)));
	}
	return NULL;
}

static struct error *add_ladder(struct sample_sink *sink, struct tables *tables, long depth)
{
	const uint32_t frames[] = { tables_stack(tables, synthetic_stack(tables, "ping"))->frame,
				    tables_stack(tables, synthetic_stack(tables, "pong"))->frame };
	struct sample sample = { .period = 1 };

	while (depth--) {
		sample.context.stack =
			tables_push_frame(tables, sample.context.stack, frames[depth % 2]);
		TRY(sink->take(sink, &sample));
	}
	return NULL;
}

static struct error *add_one_sample(struct sample_sink *sink, struct tables *tables,
				    const char *function, long depth)
{
	uint32_t stack = synthetic_stack(tables, function);

	while (--depth > 0)
		stack = tables_push_frame(tables, stack, tables_stack(tables, stack)->frame);
	return sink->take(sink, &(struct sample){ .period = 1, .context.stack = stack });
}

static struct error *write_recording(struct profile *profile, const char *what, const char *value)
{
	SCOPED(drop_writer) struct writer *writer = NULL;
	struct tables *tables = &profile->tables;

	TRY(writer_open(STDOUT_FILENO, profile, &writer));
	if (!value)
		return write_sections(what, writer_size(writer));
	if (!strcmp(what, "ladder"))
		TRY(add_ladder(writer_sink(writer), tables, strtol(value, NULL, 10)));
	else if (!strcmp(what, "stack"))
		TRY(add_one_sample(writer_sink(writer), tables, "again", strtol(value, NULL, 10)));
	else
		TRY(add_one_sample(writer_sink(writer), tables, value, 1));
	profile->finished = true;
	return writer_flush(writer);
}

int main(int argc, char **argv)
{
	SCOPED(profile_release) struct profile profile;

	profile_init(&profile);
	synthetic_add_event(&profile, "cycles", "cycles");

	SCOPED(drop_error)
	struct error *err = argc > 1 ? write_recording(&profile, argv[1], argv[2]) : NULL;

	if (err)
		fprintf(stderr, "%s\n", err->message);
	return err != NULL;
}
