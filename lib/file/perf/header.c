#include "lib/file/perf/header.h"

#include "lib/file/format.h"

enum {
	PIPE_HEADER_SIZE = 16,
	FILE_HEADER_BYTES = 104,
	FEATURE_BITS = 64, /* of 256; none that we read is higher */
	SECTION_SIZE = 16,
	LARGEST_SECTION = 256 << 20,
};

struct file_section {
	uint64_t offset, size;
};

static struct file_section take_section(struct cursor *c)
{
	uint64_t offset = cursor_u64(c);

	return (struct file_section){ offset, cursor_u64(c) };
}

static bool is_inside(const struct stream *in, struct file_section section)
{
	return section.offset <= in->size && section.size <= in->size - section.offset;
}

static struct error *damaged(const char *what)
{
	return error_new(ERROR_CORRUPT, "it is a perf.data file whose %s; record again", what);
}

static struct error *read_section(struct stream *in, struct file_section section,
				  struct buffer *out)
{
	out->size = 0;
	if (!is_inside(in, section) || section.size > LARGEST_SECTION)
		return damaged("header is cut off or damaged");
	stream_seek(in, section.offset);
	return stream_take(in, section.size, out);
}

struct error *perf_header_add_evsel(struct perf_header *h, struct bytes attr, struct bytes ids)
{
	if (attr.size < PERF_ATTR_SIZE_VER0 || h->evsels.count == MAX_EVENTS)
		return damaged("list of events is damaged");

	struct perf_evsel *evsel = xcalloc(1, sizeof(*evsel));

	memcpy(&evsel->attr, attr.data, MIN(attr.size, sizeof(evsel->attr)));
	evsel->layout = record_layout_of(&evsel->attr);
	vec_push(&h->evsels, evsel);
	for (struct cursor c = cursor_of(ids); cursor_more(&c);)
		map_put_pointer(&h->by_id, cursor_u64(&c), evsel);
	return NULL;
}

static struct error *read_evsels(struct perf_header *h, struct stream *in,
				 struct file_section section, uint64_t entry_size)
{
	SCOPED(buffer_release) struct buffer entries = { 0 }, ids = { 0 };

	if (entry_size < SECTION_SIZE)
		return damaged("header is cut off or damaged");
	TRY(read_section(in, section, &entries));
	for (struct cursor c = cursor_of(buffer_bytes(&entries)); c.left >= entry_size;) {
		struct bytes attr = cursor_bytes(&c, entry_size - SECTION_SIZE);

		TRY(read_section(in, take_section(&c), &ids));
		TRY(perf_header_add_evsel(h, attr, buffer_bytes(&ids)));
	}
	return NULL;
}

static struct error *read_features(struct perf_header *h, struct stream *in, uint64_t present)
{
	SCOPED(buffer_release) struct buffer table = { 0 }, body = { 0 };

	stream_seek(in, h->data_end);
	TRY(stream_take(in, (size_t)FEATURE_BITS * SECTION_SIZE, &table));
	for (struct cursor c = cursor_of(buffer_bytes(&table)); present; present &= present - 1) {
		struct file_section section = take_section(&c);
		bool is_there =
			!c.overrun && is_inside(in, section) && section.size <= LARGEST_SECTION;

		h->lacks_features |= !is_there;
		if (!perf_feature_is_wanted(__builtin_ctzll(present)))
			continue;
		body.size = 0;
		if (is_there)
			TRY(read_section(in, section, &body));
		TRY(perf_header_add_feature(h, __builtin_ctzll(present), buffer_bytes(&body)));
	}
	return NULL;
}

static struct error *read_file_header(struct perf_header *h, struct stream *in)
{
	SCOPED(buffer_release) struct buffer fixed = { 0 };

	TRY(stream_make_seekable(in));
	TRY(read_section(in, (struct file_section){ 0, FILE_HEADER_BYTES }, &fixed));

	struct cursor c = cursor_of(buffer_bytes(&fixed));

	cursor_take(&c, PIPE_HEADER_SIZE, 1);

	uint64_t entry_size = cursor_u64(&c);
	struct file_section attrs = take_section(&c), data = take_section(&c);

	take_section(&c);
	TRY(read_evsels(h, in, attrs, entry_size));
	/* perf writes the data size last, so 0 means that it did not finish. */
	h->lacks_features = !data.size || !is_inside(in, data);
	h->data_end = h->lacks_features ? in->size : data.offset + data.size;
	TRY(read_features(h, in, cursor_u64(&c)));
	stream_seek(in, data.offset);
	return NULL;
}

struct error *perf_header_read(struct perf_header *h, struct stream *in)
{
	TRY(stream_fill(in, PIPE_HEADER_SIZE));

	struct cursor c = cursor_of(stream_unread(in));
	struct bytes magic = cursor_bytes(&c, sizeof(uint64_t));

	if (bytes_equal(magic, bytes_of("2ELIFREP")))
		return error_new(
			ERROR_CORRUPT,
			"it is a perf.data file from a big-endian machine, which prof does not read; use 'perf report'");
	if (!bytes_equal(magic, bytes_of("PERFILE2")))
		return error_new(
			ERROR_CORRUPT,
			"it is a perf.data file of format version 1, which prof does not read; use 'perf report'");
	h->is_pipe = cursor_u64(&c) == PIPE_HEADER_SIZE;
	if (!h->is_pipe)
		return read_file_header(h, in);
	h->data_end = UINT64_MAX;
	in->position += PIPE_HEADER_SIZE;
	return NULL;
}

/*
 * A record's event id, or 0. Without PERF_SAMPLE_IDENTIFIER, perf ensures that PERF_SAMPLE_ID has
 * the same position for all events, so any event's layout will do.
 */
static uint64_t id_of(const struct record_layout *layout, struct bytes record)
{
	uint64_t type = layout->sample_type;
	struct cursor c = cursor_of(record);
	bool is_sample = (uint32_t)cursor_u64(&c) == PERF_RECORD_SAMPLE;
	size_t before = __builtin_popcountll(
		type & (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR));
	size_t from_end = __builtin_popcountll(
		type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));

	if (!is_sample && !layout->sample_id_all)
		return 0;
	if (type & PERF_SAMPLE_IDENTIFIER)
		return record_identifier(record);
	if (!(type & PERF_SAMPLE_ID))
		return 0;
	cursor_take(&c, is_sample ? before : c.left / sizeof(uint64_t) - from_end,
		    sizeof(uint64_t));
	return cursor_u64(&c);
}

struct perf_evsel *perf_header_evsel_of(const struct perf_header *h, struct bytes record)
{
	struct perf_evsel *first = h->evsels.items[0];
	uint64_t id = h->evsels.count > 1 ? id_of(&first->layout, record) : 0;

	return id ? map_get_pointer(&h->by_id, id) : first;
}

void perf_header_release(struct perf_header *h)
{
	vec_for(evsel, &h->evsels) {
		free((*evsel)->name);
		free(*evsel);
	}
	vec_for(tracepoint, &h->tracepoints) {
		free(tracepoint->name);
		free(tracepoint->format);
	}
	vec_release(&h->evsels);
	vec_release(&h->tracepoints);
	vec_release(&h->build_ids);
	map_release(&h->by_id);
	buffer_release(&h->event_names);
	interner_release(&h->paths);
	free(h->architecture);
}
