/* The feature sections (HEADER_*) of perf.data. A damaged one is ignored, and is not an error. */
#include "lib/arch/host.h"
#include "lib/base/text.h"
#include "lib/file/perf/header.h"

#include <sys/utsname.h>
#include <time.h>

enum {
	BUILD_ID_HAS_SIZE = 1 << 15,
	COMPRESSION_ZSTD = 1,
};

struct error *perf_hardware_trace_error(void)
{
	return error_new(
		ERROR_CORRUPT,
		"it holds hardware trace data (such as Intel PT or CoreSight), which prof does not read; turn that into samples with 'perf inject --itrace --strip'");
}

static struct bytes take_text(struct cursor *c)
{
	struct bytes text = cursor_bytes(c, cursor_u32(c));

	return (struct bytes){ text.data, strnlen(text.data, text.size) };
}

static void set_text(char **field, struct bytes text)
{
	free(*field);
	*field = xstrndup(text.data, text.size);
}

static void take_command(struct perf_header *h, struct cursor *c)
{
	SCOPED(buffer_release) struct buffer line = { 0 };

	for (uint32_t left = cursor_u32(c); left && cursor_more(c); left--) {
		struct bytes word = take_text(c);

		buffer_printf(&line, "%s%.*s", line.size ? " " : "", (int)word.size,
			      (const char *)word.data);
	}
	set_text(&h->profile->target, buffer_bytes(&line));
}

/* Old files do not store a build ID's size, and pad 8- and 16-byte IDs with zeros. */
static size_t unpadded_size(struct bytes id)
{
	static const uint8_t zeros[BUILD_ID_MAX];

	for (size_t size = 0; size < id.size; size += 8)
		if (!memcmp((const char *)id.data + size, zeros, id.size - size))
			return size;
	return id.size;
}

static void add_build_id(struct perf_header *h, uint16_t misc, struct cursor *c)
{
	cursor_u32(c); /* the pid, which tells host from guest; the cpumode in `misc` does too */

	struct bytes id = cursor_bytes(c, BUILD_ID_MAX);
	size_t size = cursor_u32(c) & 0xff;
	const char *path = cursor_string(c);
	uint16_t mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;

	if (c->overrun || !*path || mode >= PERF_RECORD_MISC_HYPERVISOR)
		return;
	if (mode == PERF_RECORD_MISC_KERNEL && text_starts_with(path_base(path), "vmlinux"))
		path = "[kernel.kallsyms]";
	id.size = misc & BUILD_ID_HAS_SIZE ? MIN(size, id.size) : unpadded_size(id);

	struct build_id given = build_id_of(id);
	bool is_new = !interner_find(&h->paths, bytes_of(path));
	struct build_id *known = vec_at(&h->build_ids, interner_add(&h->paths, bytes_of(path)));

	*known = is_new || build_id_equal(known, &given) ? given : (struct build_id){ 0 };
}

void perf_header_add_build_ids(struct perf_header *h, struct bytes records)
{
	for (struct cursor c = cursor_of(records); cursor_more(&c);) {
		cursor_u32(&c);

		uint16_t misc = cursor_u16(&c), size = cursor_u16(&c);
		struct cursor body =
			cursor_of(cursor_bytes(&c, size - sizeof(struct perf_event_header)));

		add_build_id(h, misc, &body);
	}
}

struct build_id perf_header_build_id(const struct perf_header *h, const char *path)
{
	uint32_t number = interner_find(&h->paths, bytes_of(path));

	return number ? h->build_ids.items[number] : (struct build_id){ 0 };
}

static void add_tracepoint(struct perf_header *h, const char *system, struct bytes text)
{
	SCOPED(drop_memory) char *format = xstrndup(text.data, text.size);
	const char *id = strstr(format, "\nID: ");

	if (!id || !text_starts_with(format, "name: "))
		return;

	const char *name = format + strlen("name: ");
	struct perf_tracepoint *tracepoint = vec_add(&h->tracepoints);

	tracepoint->id = strtoull(id + strlen("\nID: "), NULL, 10);
	tracepoint->name = xasprintf("%s:%.*s", system, (int)strcspn(name, "\n"), name);
	tracepoint->format = MOVE(format);
}

static void take_formats(struct perf_header *h, struct cursor *c, const char *system)
{
	for (uint32_t left = cursor_u32(c); left && cursor_more(c); left--)
		add_tracepoint(h, system, cursor_bytes(c, cursor_u64(c)));
}

void perf_header_add_tracepoints(struct perf_header *h, struct bytes tracing_data)
{
	struct cursor c = cursor_of(tracing_data);

	cursor_string(&c);     /* the magic and the version */
	cursor_take(&c, 6, 1); /* byte order, and the sizes of a long and a page */
	for (int i = 0; i < 2; i++) {
		cursor_string(&c); /* header_page, header_event */
		cursor_bytes(&c, cursor_u64(&c));
	}
	take_formats(h, &c, "ftrace");
	for (uint32_t left = cursor_u32(&c); left && cursor_more(&c); left--)
		take_formats(h, &c, cursor_string(&c));
}

bool perf_feature_is_wanted(uint64_t feature)
{
	const uint64_t wanted =
		1 << FEATURE_TRACING_DATA | 1 << FEATURE_BUILD_IDS | 1 << FEATURE_HOST |
		1 << FEATURE_RELEASE | 1 << FEATURE_ARCHITECTURE | 1 << FEATURE_COMMAND |
		1 << FEATURE_EVENT_NAMES | 1 << FEATURE_HARDWARE_TRACE | 1 << FEATURE_STAT |
		1 << FEATURE_FOLDER | 1 << FEATURE_COMPRESSION | 1 << FEATURE_CLOCK;

	return wanted >> feature & 1;
}

static struct error *check_feature(uint64_t feature, struct cursor *c)
{
	if (feature == FEATURE_HARDWARE_TRACE)
		return perf_hardware_trace_error();
	if (feature == FEATURE_STAT)
		return error_new(
			ERROR_CORRUPT,
			"it holds the counts of 'perf stat record', not samples; use 'perf stat report'");
	if (feature == FEATURE_COMPRESSION && cursor_u64(c) >> 32 > COMPRESSION_ZSTD)
		return error_new(
			ERROR_CORRUPT,
			"it is compressed with something other than zstd; unpack it with 'perf inject'");
	return NULL;
}

struct error *perf_header_add_feature(struct perf_header *h, uint64_t feature, struct bytes body)
{
	struct cursor c = cursor_of(body);

	switch (feature) {
	case FEATURE_TRACING_DATA:
		perf_header_add_tracepoints(h, body);
		break;
	case FEATURE_BUILD_IDS:
		perf_header_add_build_ids(h, body);
		break;
	case FEATURE_HOST:
		set_text(&h->profile->host, take_text(&c));
		break;
	case FEATURE_RELEASE:
		set_text(&h->profile->kernel, take_text(&c));
		break;
	case FEATURE_ARCHITECTURE:
		set_text(&h->architecture, take_text(&c));
		break;
	case FEATURE_COMMAND:
		take_command(h, &c);
		break;
	case FEATURE_EVENT_NAMES:
		h->event_names.size = 0;
		buffer_add(&h->event_names, body.data, body.size);
		break;
	case FEATURE_FOLDER:
		h->is_folder = cursor_u64(&c) || c.overrun;
		break;
	case FEATURE_CLOCK:
		cursor_u64(&c); /* the version and the clockid */
		h->wall_minus_sample_ns = cursor_u64(&c);
		h->wall_minus_sample_ns -= cursor_u64(&c);
		break;
	default:
		return check_feature(feature, &c);
	}
	return NULL;
}

static bool is_given(const char *text)
{
	return text && *text;
}

static uint16_t machine_of(const char *architecture)
{
	if (!is_given(architecture))
		return HOST_MACHINE;
	if (!strcmp(architecture, "x86_64"))
		return EM_X86_64;
	return !strcmp(architecture, "aarch64") || !strcmp(architecture, "arm64") ? EM_AARCH64 : 0;
}

struct recording_origin perf_header_origin(const struct perf_header *h)
{
	const struct perf_event_attr *attr = &h->evsels.items[0]->attr;
	const struct profile *p = h->profile;
	struct recording_origin origin = { .machine = machine_of(h->architecture),
					   .monotonic = attr->use_clockid &&
							attr->clockid == CLOCK_MONOTONIC };
	struct utsname system = { 0 };

	uname(&system);
	origin.other_host = origin.machine != HOST_MACHINE ||
			    (is_given(p->host) && strcmp(p->host, system.nodename) != 0);
	origin.this_system = !origin.other_host && is_given(p->host) && is_given(p->kernel) &&
			     !strcmp(p->kernel, system.release);
	return origin;
}
