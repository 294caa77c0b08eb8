#include "lib/file/perf/data.h"

#include "lib/base/io.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/file/memory_budget.h"
#include "lib/file/perf/chains.h"
#include "lib/file/perf/header.h"
#include "lib/file/perf/reader.h"
#include "lib/file/perf/sorter.h"

#include <fcntl.h>
#include <stdatomic.h>

/*
 * `perf record --off-cpu` ends the file with a total for each stack. Those samples have fake
 * timestamps that count up from this value.
 */
#define UNTIMED_SAMPLE_NS (UINT64_MAX << 32)

enum {
	UPDATE_NAME = 2,
	SIDEBAND_CHARGE = 512,	  /* estimated memory for a thread or mapping, besides its record */
	LOST_TO_FILTER = 1 << 15, /* dropped on purpose, by the user's BPF filter */
};

/*
 * One file of records; `perf record --threads` writes several. The first has the header, and is
 * read through the caller's stream.
 */
struct part {
	struct perf_reader reader;
	struct stream stream;
	uint64_t time_ns; /* of its latest record */
};

struct perf_data {
	struct perf_header header;
	VEC(struct part *) parts;
	struct stat stat;
	bool is_open;	   /* perf_data_open() is done, so no event may be added */
	struct bytes next; /* the first kernel record, which perf_data_open() read ahead */

	struct perf_sorter sorter;
	struct chain_joiner joiner;
	struct record_sink ordered;
	struct record_sink *sink;
	struct record_preview *preview;
	struct map last_reads; /* each counter's last value + 1 */
	uint64_t latest_ns;    /* the last real time of a record that was delivered */
	uint64_t unreadable, untimed_samples, throttles;
	_Atomic uint64_t tables_size; /* as of the last record that was delivered */
	size_t workers;
	struct memory_budget budget;
};

bool perf_data_is_at(struct bytes start)
{
	struct cursor c = cursor_of(start);
	struct bytes magic = cursor_bytes(&c, sizeof(uint64_t));

	return bytes_equal(magic, bytes_of("PERFILE2")) ||
	       bytes_equal(magic, bytes_of("2ELIFREP")) || bytes_equal(magic, bytes_of("PERFFILE"));
}

static struct error *take_attr(struct perf_data *d, struct cursor *c)
{
	struct cursor peek = *c;
	struct bytes attr = cursor_bytes(c, cursor_u64(&peek) >> 32 ?: PERF_ATTR_SIZE_VER0);

	if (d->is_open)
		return error_new(
			ERROR_CORRUPT,
			"it declares an event after its records have begun; if it is several recordings concatenated, read them one by one");
	return perf_header_add_evsel(&d->header, attr, cursor_bytes(c, c->left));
}

/* The tracing data follows its record, and is not counted in the record's header.size. */
static struct error *take_tracing_data(struct perf_data *d, struct perf_reader *reader,
				       uint32_t size)
{
	SCOPED(buffer_release) struct buffer data = { 0 };

	if (reader->may_have_output) {
		reader->ended = reader->is_damaged = true;
		return NULL;
	}
	TRY(stream_take(reader->in, size, &data));
	if (data.size < size)
		reader->ended = reader->is_cut = true;
	perf_header_add_tracepoints(&d->header, buffer_bytes(&data));
	return NULL;
}

static void take_update(struct perf_data *d, struct cursor *c)
{
	uint64_t what = cursor_u64(c);
	struct perf_evsel *evsel = map_get_pointer(&d->header.by_id, cursor_u64(c));
	const char *name = cursor_string(c);

	if (what != UPDATE_NAME || !evsel || !*name || evsel->layout.role == ROLE_SIDEBAND)
		return;

	char **field = d->is_open ? &d->header.profile->events.items[evsel->layout.event].name
				  : &evsel->name;

	free(*field);
	*field = xstrdup(name);
}

static struct error *end_round(struct perf_data *d, const struct perf_reader *reader)
{
	if (!d->is_open || d->parts.count > 1)
		return NULL;
	perf_sorter_end_round(&d->sorter);
	/* A pipe may be live, and then its next record can be long in coming. */
	return reader->in->seekable ? NULL : perf_sorter_flush(&d->sorter);
}

static struct error *take_user_record(struct perf_data *d, struct perf_reader *reader,
				      struct bytes record)
{
	struct cursor c = cursor_of(record);
	uint32_t type = cursor_u64(&c);
	uint64_t feature;

	if (type == USER_RECORD_END_OF_ROUND)
		return end_round(d, reader);
	/* The others change the header and the profile, which the sink uses too. */
	if (d->is_open)
		read_ahead_wait(&d->sorter.ahead);
	switch (type) {
	case USER_RECORD_ATTR:
		return take_attr(d, &c);
	case USER_RECORD_TRACING_DATA:
		return take_tracing_data(d, reader, cursor_u32(&c));
	case USER_RECORD_BUILD_ID:
		perf_header_add_build_ids(&d->header, record);
		return NULL;
	case USER_RECORD_AUXTRACE_INFO:
	case USER_RECORD_AUXTRACE:
		return perf_hardware_trace_error();
	case USER_RECORD_EVENT_UPDATE:
		take_update(d, &c);
		return NULL;
	case USER_RECORD_FEATURE:
		feature = cursor_u64(&c);
		return perf_header_add_feature(&d->header, feature, cursor_bytes(&c, c.left));
	default:
		return NULL;
	}
}

static uint32_t type_of(struct bytes record)
{
	return (uint32_t)load_u64(record.data);
}

static struct part *add_part(struct perf_data *d, struct stream *in, uint64_t end)
{
	struct part *part = xcalloc(1, sizeof(*part));

	part->stream = stream_of_fd(-1);
	part->reader = perf_reader_of(in ?: &part->stream, end);
	vec_push(&d->parts, part);
	return part;
}

/*
 * A sample with PERF_SAMPLE_READ becomes one sample for each counter of the group whose value has
 * changed since the last read, with the difference as its period.
 */
static struct error *add_by_counter(struct perf_data *d, const struct perf_evsel *leader,
				    const struct record *record, const struct perf_reader *reader)
{
	struct counter_reads reads = counter_reads_of(record);
	struct record sample = *record;

	for (uint64_t id, value; counter_reads_next(&reads, &id, &value);) {
		struct perf_evsel *member = map_get_pointer(&d->header.by_id, id);
		uint64_t counter = leader->attr.inherit ? pair_key(record->tid, id) : id;
		uint64_t last = (map_get(&d->last_reads, counter) ?: 1) - 1;

		map_put(&d->last_reads, counter, value + 1 ?: 1);
		if (!member || member->layout.role == ROLE_SIDEBAND || value == last)
			continue;
		if (member->leader != leader) {
			read_ahead_wait(&d->sorter.ahead);
			member->leader = leader;
			member->as_member = leader->layout;
			member->as_member.event = member->layout.event;
			member->as_member.role = ROLE_SAMPLE;
		}
		sample.layout = &member->as_member;
		/* An inherited counter restarts from 0 when a tid is reused. */
		sample.sample.period = value > last ? value - last : value;
		TRY(perf_sorter_add(&d->sorter, &sample, reader));
	}
	return NULL;
}

static void count_loss(struct perf_evsel *evsel, struct bytes bytes, uint64_t lost)
{
	if (type_of(bytes) == PERF_RECORD_LOST)
		evsel->lost_in_rings += lost;
	else if (!(load_u64(bytes.data) >> 32 & LOST_TO_FILTER))
		evsel->lost_by_count += lost;
}

static void add_build_id(const struct perf_data *d, struct record_mmap *mmap)
{
	static const char kernel[] = "[kernel.kallsyms]";
	const char *path = mmap->path.data;

	if (!mmap->build_id.size)
		mmap->build_id = perf_header_build_id(
			&d->header, text_starts_with(path, kernel) ? kernel : path);
}

static struct error *take_kernel_record(struct perf_data *d, struct part *part, struct bytes bytes)
{
	struct perf_evsel *evsel = perf_header_evsel_of(&d->header, bytes);
	struct record record;
	SCOPED(drop_error)
	struct error *err =
		evsel ? perf_reader_decode(&part->reader, bytes, &evsel->layout, &record) : NULL;

	if (err && err->kind != ERROR_CORRUPT)
		return MOVE(err);
	if (!evsel || err) {
		d->unreadable++;
		return NULL;
	}
	part->time_ns = record.time_ns;
	if (record.kind == RECORD_LOST)
		count_loss(evsel, bytes, record.lost);
	d->throttles += record.kind == RECORD_THROTTLE;
	if (record.kind == RECORD_OTHER || record.kind == RECORD_LOST)
		return NULL;
	if (record.kind == RECORD_SAMPLE && record.sample.reads.size &&
	    (evsel->layout.read_format & PERF_FORMAT_ID))
		return add_by_counter(d, evsel, &record, &part->reader);
	if (record.kind == RECORD_SAMPLE && evsel->layout.role == ROLE_SIDEBAND)
		return NULL;
	return perf_sorter_add(&d->sorter, &record, &part->reader);
}

/*
 * Charges a record to the memory budget. Only decompressed records are charged, because the others
 * cannot take much more memory than their size in the file.
 */
static struct error *charge(struct perf_data *d, uint32_t type, size_t size)
{
	bool is_kept = type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 ||
		       type == PERF_RECORD_COMM || type == PERF_RECORD_FORK ||
		       type == PERF_RECORD_CGROUP || type == PERF_RECORD_KSYMBOL ||
		       (type >= USER_RECORD_ATTR && type != USER_RECORD_END_OF_ROUND);
	uint64_t read = 0;

	vec_for(part, &d->parts)
		read += stream_offset((*part)->reader.in);
	d->budget.charged += is_kept ? SIDEBAND_CHARGE + 4 * size : SAMPLE_CHARGE;
	return memory_budget_check(&d->budget, read, d->tables_size);
}

static struct error *take_record(struct perf_data *d, struct part *part, struct bytes record)
{
	if (part->reader.zstd)
		TRY(charge(d, type_of(record), record.size));
	return type_of(record) < USER_RECORD_ATTR ? take_kernel_record(d, part, record)
						  : take_user_record(d, &part->reader, record);
}

static struct error *open_other_parts(struct perf_data *d, int folder_fd)
{
	if (folder_fd < 0)
		return error_new(
			ERROR_CORRUPT,
			"it is only the header of a recording by 'perf record --threads'; name the folder that holds it");
	for (size_t i = 0;; i++) {
		SCOPED(drop_memory)
		char *path = xasprintf("/proc/self/fd/%d/data.%zu", folder_fd, i);
		struct stat st;
		int fd = io_open_regular(path, &st);

		if (fd < 0)
			return errno == ENOENT ? NULL
					       : error_from_errno(errno, "cannot open data.%zu", i);
		add_part(d, NULL, UINT64_MAX)->stream.fd = fd;
	}
}

struct error *perf_data_open(struct stream *in, int folder_fd, struct profile *profile,
			     struct perf_data **out)
{
	SCOPED(drop_perf_data) struct perf_data *d = xcalloc(1, sizeof(*d));

	d->header = perf_header_of(profile);
	if (fstat(in->fd, &d->stat))
		return error_from_errno(errno, "reading failed");
	TRY(perf_header_read(&d->header, in));

	struct perf_reader *reader = &add_part(d, in, d->header.data_end)->reader;

	for (;;) {
		TRY(perf_reader_next(reader, &d->next));
		if (!d->next.size || type_of(d->next) < USER_RECORD_ATTR)
			break;
		TRY(take_record(d, d->parts.items[0], d->next));
	}
	TRY(perf_header_list_events(&d->header));
	if (d->header.is_folder)
		TRY(open_other_parts(d, folder_fd));
	if (!profile->target || !*profile->target) {
		free(profile->target);
		profile->target = xstrdup("a recording by perf");
	}
	d->is_open = true;
	*out = MOVE(d);
	return NULL;
}

struct recording_origin perf_data_origin(const struct perf_data *d)
{
	struct recording_origin origin = perf_header_origin(&d->header);

	origin.written_ns = S_ISREG(d->stat.st_mode) ? stat_mtime_ns(&d->stat) : UINT64_MAX;
	origin.owner = d->stat.st_uid;
	return origin;
}

static void date_start(struct perf_data *d)
{
	if (d->header.wall_minus_sample_ns)
		d->header.profile->start_wall_ns =
			d->header.profile->start_ns + d->header.wall_minus_sample_ns;
}

static struct error *take_sample(struct perf_data *d, const struct record *record)
{
	struct profile *profile = d->header.profile;

	profile->start_ns = profile->start_ns ?: record->time_ns;
	profile->end_ns = MAX(profile->end_ns, record->time_ns);
	date_start(d);
	return d->sink->take(d->sink, record);
}

static struct error *take_ordered(struct record_sink *sink, const struct record *record)
{
	struct perf_data *d = CONTAINER_OF(sink, struct perf_data, ordered);

	atomic_store_explicit(&d->tables_size, tables_memory(&d->header.profile->tables),
			      memory_order_relaxed);
	if (record->time_ns < UNTIMED_SAMPLE_NS)
		d->latest_ns = MAX(d->latest_ns, record->time_ns);
	/* Ignore exits: the off-CPU totals at the end still need those processes' mappings. */
	if (record->kind == RECORD_EXIT && d->header.has_off_cpu_totals)
		return NULL;
	if (record->kind == RECORD_MMAP) {
		struct record known = *record;

		add_build_id(d, &known.mmap);
		return d->sink->take(d->sink, &known);
	}
	if (record->kind == RECORD_SAMPLE && record->time_ns >= UNTIMED_SAMPLE_NS) {
		struct record at_end = *record;

		at_end.time_ns = d->latest_ns;
		d->untimed_samples++;
		return take_sample(d, &at_end);
	}
	return record->kind == RECORD_SAMPLE ? take_sample(d, record)
					     : d->sink->take(d->sink, record);
}

/*
 * The file whose latest record is oldest; reading it next keeps the sorter small. NULL when all
 * files have ended.
 */
static struct part *next_part(const struct perf_data *d)
{
	struct part *earliest = NULL;

	vec_for(part, &d->parts)
		if (!(*part)->reader.ended && (!earliest || (*part)->time_ns < earliest->time_ns))
			earliest = *part;
	return earliest;
}

static void add_up_losses(struct perf_data *d)
{
	bool is_counted = false;

	/*
	 * Newer perf reads each event's PERF_FORMAT_LOST count at the end. That count includes the
	 * losses in PERF_RECORD_LOST records, which must then not be added again.
	 */
	vec_for(evsel, &d->header.evsels)
		is_counted |=
			(*evsel)->lost_by_count && ((*evsel)->attr.read_format & PERF_FORMAT_LOST);
	vec_for(evsel, &d->header.evsels) {
		const struct perf_evsel *s = *evsel;
		uint64_t *lost = &d->header.profile->events.items[s->layout.event].lost;

		*lost += is_counted ? 0 : s->lost_in_rings;
		*(s->layout.role == ROLE_SIDEBAND ? &d->header.profile->lost_sideband : lost) +=
			s->lost_by_count;
	}
}

static void note_what_is_missing(const struct perf_data *d)
{
	string_vec *notes = &d->header.profile->notes;
	bool is_cut = d->header.lacks_features, is_damaged = false;

	vec_for(part, &d->parts) {
		is_cut |= (*part)->reader.is_cut;
		is_damaged |= (*part)->reader.is_damaged;
	}
	if (is_cut)
		vec_push(
			notes,
			xasprintf(
				"the recording is incomplete (still being written, cut short, or perf was killed); only its complete records are shown%s",
				d->header.lacks_features
					? ", and names that perf stores at the end of the file may be missing"
					: ""));
	if (is_damaged)
		vec_push(
			notes,
			xstrdup("the recording is damaged, and the records after the damage had to be left out; use an intact copy if there is one"));
	if (d->unreadable)
		vec_push(
			notes,
			xasprintf(
				"the recording is damaged: %s unreadable record%s had to be left out; use an intact copy if there is one",
				format_count(d->unreadable).text, plural(d->unreadable)));
	if (d->sorter.misplaced)
		vec_push(
			notes,
			xasprintf(
				"%s records were too far out of time order to be sorted, so some names may be wrong; record with a smaller -m",
				format_count(d->sorter.misplaced).text));
	if (d->untimed_samples)
		vec_push(
			notes,
			xasprintf(
				"perf gave no time for %s sample%s, as for the totals of --off-cpu; such samples are placed at the end of the recording",
				format_count(d->untimed_samples).text, plural(d->untimed_samples)));
	d->header.profile->finished = !is_cut;
}

void perf_data_use_workers(struct perf_data *d, size_t workers, struct record_preview *preview)
{
	d->workers = workers;
	d->preview = preview;
}

/* This may run on another thread than take_ordered(). */
static struct error *read_records(void *data)
{
	struct perf_data *d = data;
	struct bytes record = d->next;

	for (struct part *part = d->parts.items[0]; part;) {
		if (record.size)
			TRY(take_record(d, part, record));
		part = next_part(d);
		if (part)
			TRY(perf_reader_next(&part->reader, &record));
	}
	return perf_sorter_finish(&d->sorter);
}

struct error *perf_data_read(struct perf_data *d, struct record_sink *sink)
{
	/* A thread that waits on a pipe could not be stopped when the sink fails. */
	bool reads_ahead = d->workers > 1 && d->parts.items[0]->reader.in->seekable;

	d->sink = sink;
	d->ordered.take = take_ordered;
	chain_joiner_init(&d->joiner, &d->ordered);
	perf_sorter_init(&d->sorter, &d->joiner.sink, d->preview);
	TRY(read_ahead_run(&d->sorter.ahead, reads_ahead, read_records, d));
	d->header.profile->throttles += d->throttles;
	TRY(chain_joiner_finish(&d->joiner));
	date_start(d);
	add_up_losses(d);
	note_what_is_missing(d);
	return NULL;
}

void perf_data_free(struct perf_data *d)
{
	if (!d)
		return;
	vec_for(part, &d->parts) {
		perf_reader_release(&(*part)->reader);
		drop_fd(&(*part)->stream.fd);
		stream_release(&(*part)->stream);
		free(*part);
	}
	vec_release(&d->parts);
	perf_sorter_release(&d->sorter);
	chain_joiner_release(&d->joiner);
	map_release(&d->last_reads);
	perf_header_release(&d->header);
	free(d);
}
