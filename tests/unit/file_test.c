/* prof.data: what is written is read, and whatever is read from a damaged file was written. */
#include "lib/base/io.h"
#include "lib/file/chunk.h"
#include "lib/file/reader.h"
#include "lib/file/writer.h"
#include "tests/unit/check.h"
#include "tests/unit/synthetic.h"

#include <inttypes.h>
#include <sys/mman.h>

enum {
	PER_CHUNK = 10,
	CHUNKS = 6,
	CHUNKS_PER_EPOCH = 2,
	SAMPLES = CHUNKS * PER_CHUNK,
	FIRST_NS = 1000,
};

struct fixture {
	struct buffer file;
	char *samples[SAMPLES];
	size_t flushed_size[CHUNKS]; /* of the file, once it holds each chunk of samples */
};

static void describe_set(struct buffer *out, const struct tables *tables, uint32_t set)
{
	struct values values = tables_set(tables, set);

	for (size_t i = 0; i < values.count; i++) {
		buffer_printf(out, " %s:%u=", tables_text(tables, values.items[i].key),
			      values.items[i].kind);
		value_format(out, tables, &values.items[i]);
	}
}

/* All of a sample, in a form that does not depend on its numbers in the tables. */
static char *describe(const struct tables *tables, const struct sample *s)
{
	SCOPED(buffer_release) struct buffer out = { 0 };
	const struct sample_context *c = &s->context;
	const struct thread_name *thread = tables_thread(tables, c->thread);

	buffer_printf(&out, "%" PRIu64 " %" PRIu64 " %u %u %u %u %u/%u %s", s->time_ns, s->period,
		      c->event, c->cpu, c->stack_end, c->labels_state, thread->pid, thread->tid,
		      tables_text(tables, thread->comm));
	for (uint32_t stack = c->stack; stack; stack = tables_stack(tables, stack)->caller) {
		uint32_t frame = tables_stack(tables, stack)->frame;

		buffer_printf(&out, " %s@%" PRIx64,
			      tables_text(tables, tables_frame_function(tables, frame)->name),
			      tables_frame_address(tables, frame));
	}
	describe_set(&out, tables, c->labels);
	describe_set(&out, tables, s->arguments);
	buffer_add_hex(&out, s->payload);
	return xstrdup(buffer_text(&out));
}

static struct sample make_sample(struct tables *tables, uint32_t i)
{
	SCOPED(drop_memory) char *path = xasprintf("main;f%u;g%u", i % 3, i / 4);
	struct value label = { .key = tables_add_text(tables, "path"),
			       .kind = VALUE_TEXT,
			       .bits = tables_add_text(tables, path) };
	struct value argument = { .key = tables_add_text(tables, "n"),
				  .kind = VALUE_SIGNED,
				  .bits = -(uint64_t)i };

	return (struct sample){
		.time_ns = FIRST_NS + i,
		.period = i % 5 ? 7 : UINT64_C(1) << 40,
		.context = { .event = i % 2,
			     .thread = synthetic_thread(tables, 5, 5 + i % 7, "na\xffme"),
			     .cpu = i * 9,
			     .stack = synthetic_stack(tables, path),
			     .labels = tables_add_set(tables, &label, i % 3 != 0),
			     .stack_end = i % STACK_END_COUNT,
			     .labels_state = i % LABELS_STATE_COUNT },
		.arguments = tables_add_set(tables, &argument, i % 2),
		.payload = bytes_of(i % 4 ? "" : "payload"),
	};
}

static void write_samples(struct fixture *f, struct profile *profile, struct writer *writer)
{
	for (uint32_t chunk = 0; chunk < CHUNKS; chunk++) {
		if (chunk && chunk % CHUNKS_PER_EPOCH == 0)
			assert_ok(writer_forget(writer));
		for (uint32_t i = chunk * PER_CHUNK; i < (chunk + 1) * PER_CHUNK; i++) {
			struct sample sample = make_sample(&profile->tables, i);

			f->samples[i] = describe(&profile->tables, &sample);
			assert_ok(writer_sink(writer)->take(writer_sink(writer), &sample));
		}
		profile->finished = chunk == CHUNKS - 1;
		assert_ok(writer_flush(writer));
		f->flushed_size[chunk] = writer_size(writer);
	}
}

static int write_fixture(void **state)
{
	struct fixture *f = *state = xcalloc(1, sizeof(*f));
	SCOPED(drop_fd) int fd = memfd_create("recording", MFD_CLOEXEC);
	SCOPED(profile_release) struct profile profile;
	SCOPED(drop_writer) struct writer *writer = NULL;

	profile_init(&profile);
	profile.target = xstrdup("target");
	profile.host = xstrdup("host");
	profile.kernel = xstrdup("6.1");
	profile.exit_status = 3 << 8;
	synthetic_add_event(&profile, "cycles", "cycles");
	synthetic_add_event(&profile, "cpu-clock", "ns");
	profile.events.items[1].lost = 17;
	profile.events.items[0].skipped = 218;
	assert_ok(writer_open(fd, &profile, &writer));
	write_samples(f, &profile, writer);
	return lseek(fd, 0, SEEK_SET) || !io_read_fd(fd, &f->file);
}

static int free_fixture(void **state)
{
	SCOPED(drop_memory) struct fixture *f = *state;

	for (size_t i = 0; i < SAMPLES; i++)
		free(f->samples[i]);
	buffer_release(&f->file);
	return 0;
}

struct reading {
	struct sample_sink sink;
	const struct fixture *fixture; /* NULL to accept any sample */
	struct profile profile;
	uint64_t seen; /* a bit for each sample */
	struct error *err;
};

static void reading_release(struct reading *r)
{
	profile_release(&r->profile);
	error_free(r->err);
}

static struct error *check_sample(struct sample_sink *sink, const struct sample *sample)
{
	struct reading *r = CONTAINER_OF(sink, struct reading, sink);
	SCOPED(drop_memory) char *text = describe(&r->profile.tables, sample);
	uint64_t i = sample->time_ns - FIRST_NS;

	assert_in_range(sample->context.event, 0, r->profile.events.count - 1);
	assert_in_range(sample->context.stack_end, 0, STACK_END_COUNT - 1);
	assert_in_range(sample->context.labels_state, 0, LABELS_STATE_COUNT - 1);
	if (!r->fixture)
		return NULL;
	assert_in_range(i, 0, SAMPLES - 1);
	assert_string_equal(text, r->fixture->samples[i]);
	assert_int_equal(r->seen >> i, 0);
	r->seen |= UINT64_C(1) << i;
	return NULL;
}

static void read_descriptor(struct reading *r, const struct fixture *f, int fd)
{
	*r = (struct reading){ .sink = { check_sample }, .fixture = f };
	profile_init(&r->profile);
	assert_int_equal(lseek(fd, 0, SEEK_SET), 0);
	r->err = recording_read(fd, &r->profile, &r->sink);
}

static int file_of(struct bytes bytes)
{
	int fd = memfd_create("copy", MFD_CLOEXEC);

	assert_true(io_write(fd, bytes));
	return fd;
}

static void read_bytes(struct reading *r, const struct fixture *f, struct bytes bytes)
{
	SCOPED(drop_fd) int fd = file_of(bytes);

	read_descriptor(r, f, fd);
}

static uint64_t first_samples(size_t count)
{
	return (UINT64_C(1) << count) - 1;
}

TEST(samples_and_metadata_come_back_across_forget_chunks)
{
	struct fixture *f = *state;
	SCOPED(reading_release) struct reading r;

	read_bytes(&r, f, buffer_bytes(&f->file));
	assert_ok(r.err);
	assert_int_equal(r.seen, first_samples(SAMPLES));
	assert_int_equal(r.profile.notes.count, 0);
	assert_int_equal(r.profile.events.count, 2);
	assert_string_equal(r.profile.events.items[1].unit_name, "ns");
	assert_int_equal(r.profile.events.items[1].lost, 17);
	assert_int_equal(r.profile.events.items[0].skipped, 218);
	assert_int_equal(r.profile.exit_status, 3 << 8);
	assert_string_equal(r.profile.target, "target");
}

TEST(a_file_cut_at_any_length_gives_its_whole_chunks_and_a_warning)
{
	struct fixture *f = *state;
	size_t whole = 0;

	for (size_t size = 0; size < f->file.size; size++) {
		SCOPED(reading_release) struct reading r;

		read_bytes(&r, f, (struct bytes){ f->file.data, size });
		whole += size == f->flushed_size[whole];
		assert_int_equal(r.seen, first_samples(whole * PER_CHUNK));
		assert_true(r.err ? !whole : r.profile.notes.count == 1);
	}
}

TEST(a_flipped_bit_is_noticed_and_costs_only_samples_up_to_the_next_forget_chunk)
{
	struct fixture *f = *state;
	size_t chunk = 0;

	for (size_t at = FILE_HEADER_SIZE; at < f->file.size; at++) {
		SCOPED(reading_release) struct reading r;

		f->file.data[at] ^= 1 << at % 8;
		read_bytes(&r, f, buffer_bytes(&f->file));
		f->file.data[at] ^= 1 << at % 8;
		chunk += at == f->flushed_size[chunk];

		size_t epoch_end = (chunk / CHUNKS_PER_EPOCH + 1) * CHUNKS_PER_EPOCH;
		uint64_t at_risk =
			first_samples(epoch_end * PER_CHUNK) & ~first_samples(chunk * PER_CHUNK);

		assert_ok(r.err);
		assert_int_equal(r.seen | at_risk, first_samples(SAMPLES));
		assert_int_not_equal(r.profile.notes.count, 0);
	}
}

TEST(a_flipped_bit_in_the_header_costs_nothing)
{
	struct fixture *f = *state;

	for (size_t bit = 0; bit < 8 * (size_t)FILE_HEADER_SIZE; bit++) {
		SCOPED(reading_release) struct reading r;
		size_t at = bit / 8;

		f->file.data[at] ^= 1 << bit % 8;
		read_bytes(&r, f, buffer_bytes(&f->file));
		f->file.data[at] ^= 1 << bit % 8;
		assert_ok(r.err);
		assert_int_equal(r.seen, first_samples(SAMPLES));
		assert_int_equal(r.profile.notes.count, 1);
	}
}

typedef void chunk_editor(struct chunk_writer *out, struct buffer *payload, uint64_t *seed);

/* Reads a copy of the file whose chunks have been edited, and then given valid checksums. */
static void read_edited(struct reading *r, const struct fixture *f, chunk_editor *edit,
			uint64_t *seed)
{
	SCOPED(drop_fd) int from = file_of(buffer_bytes(&f->file)), to = file_of(bytes_of(""));
	SCOPED(chunk_reader_release) struct chunk_reader in = chunk_reader_of_fd(from);
	SCOPED(chunk_writer_release) struct chunk_writer out = chunk_writer_of(to);
	SCOPED(buffer_release) struct buffer payload = { 0 };
	struct chunk chunk;

	lseek(from, 0, SEEK_SET);
	assert_ok(chunk_reader_start(&in));
	for (;; payload.size = 0) {
		assert_ok(chunk_read(&in, &chunk));
		if (!chunk.kind)
			break;
		buffer_add(&payload, chunk.payload.data, chunk.payload.size);
		edit(&out, &payload, seed);
		assert_ok(chunk_write(&out, chunk.kind, buffer_bytes(&payload)));
	}
	read_descriptor(r, seed ? NULL : f, to);
}

static void add_unknown_kinds(struct chunk_writer *out, struct buffer *payload,
			      uint64_t *seed UNUSED)
{
	assert_ok(chunk_write(out, (enum chunk_kind)999, bytes_of("from a later version")));
	buffer_add_varint(payload, 999);
	buffer_add_blob(payload, bytes_of("a section from a later version"));
}

TEST(unknown_kinds_of_chunk_and_section_are_skipped_in_silence)
{
	SCOPED(reading_release) struct reading r;

	read_edited(&r, *state, add_unknown_kinds, NULL);
	assert_ok(r.err);
	assert_int_equal(r.seen, first_samples(SAMPLES));
	assert_int_equal(r.profile.notes.count, 0);
}

static void change_a_byte(struct chunk_writer *out UNUSED, struct buffer *payload, uint64_t *seed)
{
	if (payload->size && !random_below(seed, 3))
		payload->data[random_below(seed, payload->size)] = random_below(seed, 256);
}

TEST(nonsense_under_a_valid_checksum_never_gives_a_sample_that_points_outside_the_tables)
{
	uint64_t seed = 1;

	for (int i = 0; i < 1500; i++) {
		SCOPED(reading_release) struct reading r;

		read_edited(&r, *state, change_a_byte, &seed);
		assert_true(!r.err || r.err->kind == ERROR_CORRUPT);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(samples_and_metadata_come_back_across_forget_chunks),
		cmocka_unit_test(a_file_cut_at_any_length_gives_its_whole_chunks_and_a_warning),
		cmocka_unit_test(
			a_flipped_bit_is_noticed_and_costs_only_samples_up_to_the_next_forget_chunk),
		cmocka_unit_test(a_flipped_bit_in_the_header_costs_nothing),
		cmocka_unit_test(unknown_kinds_of_chunk_and_section_are_skipped_in_silence),
		cmocka_unit_test(
			nonsense_under_a_valid_checksum_never_gives_a_sample_that_points_outside_the_tables),
	};

	return cmocka_run_group_tests(tests, write_fixture, free_fixture);
}
