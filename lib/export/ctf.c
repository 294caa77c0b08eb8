/*
 * Writes a CTF 1.8 trace: a folder with a metadata file and a stream file for each CPU. A CTF event
 * class has fixed fields, so each of our events gets a class for every combination of argument and
 * label keys that its samples have.
 */
#include "lib/base/io.h"
#include "lib/base/map.h"
#include "lib/base/text.h"
#include "lib/export/ctf_metadata.h"
#include "lib/export/formats.h"
#include "lib/export/shape.h"

#include <fcntl.h>

#define PACKET_MAGIC 0xc1fc1fc1
#define STREAM_PREFIX "stream_"

enum {
	PACKET_HEAD_SIZE = 52,
	FULL_PACKET = 1 << 20,
};

struct trace {
	struct export_job *job;
	const struct tables *tables;
	struct shaper shaper;
	struct interner classes;
	struct buffer metadata, events, scratch;
	struct interner escaped;
	id_vec escaped_by_string;
};

static void trace_release(struct trace *t)
{
	shaper_release(&t->shaper);
	interner_release(&t->classes);
	buffer_release(&t->metadata);
	buffer_release(&t->events);
	buffer_release(&t->scratch);
	interner_release(&t->escaped);
	vec_release(&t->escaped_by_string);
}

static void add_layout(struct trace *t, uint32_t set)
{
	struct values values = tables_set(t->tables, set);

	buffer_add_varint(&t->scratch, values.count);
	for (size_t i = 0; i < values.count; i++)
		buffer_add_varint(&t->scratch, pair_key(values.items[i].key, values.items[i].kind));
}

static uint32_t class_of(struct trace *t, const struct timed_sample *sample)
{
	const struct sample_context *context = export_context(t->job, sample->bucket);
	uint32_t unused = interner_end(&t->classes);

	t->scratch.size = 0;
	buffer_add_varint(&t->scratch, context->event);
	add_layout(t, sample->arguments);
	add_layout(t, context->labels);

	uint32_t id = interner_add(&t->classes, buffer_bytes(&t->scratch));

	if (id == unused)
		ctf_describe_class(&t->metadata, t->job, id, sample);
	return id;
}

static void add_string(struct trace *t, uint32_t string, bool is_cut)
{
	uint32_t *known = vec_at(&t->escaped_by_string, string);

	if (!*known) {
		t->scratch.size = 0;
		text_escape_utf8(&t->scratch, tables_string(t->tables, string));
		*known = interner_add(&t->escaped, buffer_bytes(&t->scratch));
	}

	struct bytes text = interner_get(&t->escaped, *known);

	buffer_add(&t->events, text.data, text.size);
	buffer_add_text(&t->events, is_cut ? "..." : "");
	buffer_add_byte(&t->events, 0);
}

static void add_set(struct trace *t, uint32_t set)
{
	struct values values = tables_set(t->tables, set);

	for (const struct value *v = values.items; v < values.items + values.count; v++) {
		if (v->kind == VALUE_TEXT)
			add_string(t, v->bits, v->cut);
		else if (v->kind != VALUE_NULL)
			buffer_add_uint(&t->events, v->bits, sizeof(uint64_t));
	}
}

static void add_event(struct trace *t, const struct timed_sample *sample)
{
	const struct sample_context *context = export_context(t->job, sample->bucket);
	const shown_stack *stack = shaper_stack(&t->shaper, sample->bucket);
	const struct thread_name *thread = tables_thread(t->tables, context->thread);
	struct buffer *out = &t->events;

	buffer_add_uint(out, class_of(t, sample), sizeof(uint32_t));
	buffer_add_uint(out, sample->time_ns, sizeof(uint64_t));
	buffer_add_uint(out, thread->pid, sizeof(uint32_t));
	buffer_add_uint(out, thread->tid, sizeof(uint32_t));
	add_string(t, thread->comm, false);
	buffer_add_uint(out, sample->period, sizeof(uint64_t));
	add_set(t, sample->arguments);
	add_set(t, context->labels);
	buffer_add_text(out, labels_state_name(context->labels_state));
	buffer_add_byte(out, 0);
	buffer_add_uint(out, stack->count, sizeof(uint32_t));
	for (size_t i = stack->count; i--;)
		add_string(t, stack->items[i].name, false);
}

static bool write_packet(struct trace *t, int fd, uint32_t cpu, uint64_t first_ns, uint64_t last_ns)
{
	uint64_t bits = 8 * (PACKET_HEAD_SIZE + t->events.size);
	const uint64_t words[] = { cpu, first_ns, last_ns, bits, bits };
	struct buffer *head = &t->scratch;

	head->size = 0;
	buffer_add_uint(head, PACKET_MAGIC, sizeof(uint32_t));
	buffer_add_uint(head, 0, sizeof(uint32_t));
	buffer_add(head, words, sizeof(words));
	buffer_add_uint(head, cpu, sizeof(uint32_t));
	return io_write(fd, buffer_bytes(head)) && io_write(fd, buffer_bytes(&t->events));
}

static uint32_t cpu_of(uint64_t entry)
{
	return entry >> 32;
}

/* Writes all samples of the CPU that `*entry` belongs to, and advances `*entry` to the next CPU. */
static bool write_stream(struct trace *t, int fd, const uint64_t **entry, const uint64_t *end)
{
	uint32_t cpu = cpu_of(**entry);

	while (*entry < end && cpu_of(**entry) == cpu) {
		const struct timed_sample *first = &t->job->samples.items[(uint32_t)(**entry)],
					  *last = first;

		for (t->events.size = 0;
		     *entry < end && cpu_of(**entry) == cpu && t->events.size < FULL_PACKET;
		     ++*entry) {
			last = &t->job->samples.items[(uint32_t)(**entry)];
			add_event(t, last);
		}
		if (!write_packet(t, fd, cpu, first->time_ns, last->time_ns))
			return false;
	}
	return true;
}

static int create(int folder_fd, const char *name)
{
	return openat(folder_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

static struct error *cannot_write(const struct trace *t)
{
	return error_from_errno(errno, "cannot write '%s'", t->job->path);
}

static struct error *write_streams(struct trace *t, int folder_fd)
{
	SCOPED(drop_vec) VEC(uint64_t) entries = { 0 }; /* CPU << 32 | sample index */

	vec_for(sample, &t->job->samples)
		vec_push(&entries,
			 pair_key(export_context(t->job, sample->bucket)->cpu, entries.count));
	vec_sort(&entries, compare_leading_u64);
	for (const uint64_t *entry = entries.items;
	     entry && entry < entries.items + entries.count;) {
		SCOPED(drop_memory) char *name = xasprintf(STREAM_PREFIX "%d", (int)cpu_of(*entry));
		SCOPED(drop_fd) int fd = create(folder_fd, name);

		if (fd < 0 || !write_stream(t, fd, &entry, entries.items + entries.count) ||
		    close(MOVE_FD(fd)))
			return cannot_write(t);
	}
	return NULL;
}

static struct error *write_ctf(struct export_job *job, int folder_fd)
{
	SCOPED(trace_release) struct trace t = { .job = job, .tables = job->symbolizer->tables };

	shaper_init(&t.shaper, job);
	ctf_describe_trace(&t.metadata, job->profile);
	TRY(write_streams(&t, folder_fd));

	SCOPED(drop_fd) int fd = create(folder_fd, "metadata");

	if (fd < 0 || !io_write(fd, buffer_bytes(&t.metadata)) || close(MOVE_FD(fd)))
		return cannot_write(&t);
	return NULL;
}

static bool is_own_file(int folder_fd, const char *name)
{
	SCOPED(drop_memory) char *path = xasprintf("/proc/self/fd/%d/metadata", folder_fd);
	SCOPED(drop_fd) int fd = io_open_regular(path, &(struct stat){ 0 });
	char start[2048] = "";

	return (!strcmp(name, "metadata") || text_starts_with(name, STREAM_PREFIX)) && fd >= 0 &&
	       io_read(fd, start, sizeof(start) - 1) > 0 && strstr(start, CTF_SIGNATURE);
}

const struct export_format ctf_format = {
	.name = "ctf",
	.suffixes = (const char *const[]){ ".ctf", ".ctf/", NULL },
	.timed = true,
	.needs_date = true,
	.wants_cpu = true,
	.wants_arguments = true,
	.write_folder = write_ctf,
	.is_own_file = is_own_file,
};
