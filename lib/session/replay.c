#include "lib/session/replay.h"

#include "lib/file/perf/data.h"
#include "lib/file/reader.h"
#include "lib/resolve/deferred.h"
#include "lib/resolve/resolver.h"

#include <fcntl.h>

struct source {
	const struct replay_request *request;
	int fd, folder_fd;
	struct stream stream;
	bool is_perf;
	struct sample_sink unwound; /* gives JIT frames their late names */
	struct late_namer late;
};

static struct error *open_input(const char *path, int *fd)
{
	bool is_pipe = !strcmp(path, "-");

	if (is_pipe && isatty(STDIN_FILENO))
		return error_new(
			ERROR_USAGE,
			"standard input is a terminal; pipe a recording in, or name a file with -i");
	*fd = is_pipe ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3) : open(path, O_RDONLY | O_CLOEXEC);
	if (*fd >= 0)
		return NULL;

	struct error *err = error_from_errno(errno, "cannot open '%s'", path);

	if (err->errnum == EACCES)
		return error_advise(
			err,
			"recordings are private to the user who made them, so use sudo, or chown it");
	if (!strcmp(path, "prof.data") && !access("perf.data", F_OK))
		return error_advise(err, "to read perf's recording, add '-i perf.data'");
	return error_advise(err, "make a recording with 'prof record', or name one with -i");
}

/* What `perf record --threads` makes is a folder, whose header is the file "data". */
static struct error *open_source(const char *path, struct source *source)
{
	struct stat st;

	TRY(open_input(path, &source->fd));
	if (!fstat(source->fd, &st) && S_ISDIR(st.st_mode)) {
		SCOPED(drop_memory) char *header = xasprintf("%s/data", path);

		source->folder_fd = source->fd;
		source->fd = io_open_regular(header, &st);
		if (source->fd < 0)
			return error_advise(error_from_errno(EISDIR, "cannot read '%s'", path),
					    "name a recording");
	}
	source->stream.fd = source->fd;
	return NULL;
}

static void source_release(struct source *source)
{
	late_namer_release(&source->late);
	stream_release(&source->stream);
	drop_fd(&source->fd);
	drop_fd(&source->folder_fd);
}

struct span_finder {
	struct sample_sink samples;
	struct record_sink records;
	struct time_span *span;
};

static struct error *widen_span(struct time_span *span, uint64_t time_ns)
{
	span->first_ns = MIN(span->first_ns ?: UINT64_MAX, time_ns);
	span->last_ns = MAX(span->last_ns, time_ns);
	return NULL;
}

static struct error *widen_by_sample(struct sample_sink *sink, const struct sample *sample)
{
	return widen_span(CONTAINER_OF(sink, struct span_finder, samples)->span, sample->time_ns);
}

static struct error *widen_by_record(struct record_sink *sink, const struct record *record)
{
	if (record->kind != RECORD_SAMPLE)
		return NULL;
	return widen_span(CONTAINER_OF(sink, struct span_finder, records)->span, record->time_ns);
}

/* Percentages of time mean nothing until the last sample is known. */
static struct error *find_span(struct source *source, struct time_span *span)
{
	struct span_finder finder = { { widen_by_sample }, { widen_by_record }, span };
	SCOPED(profile_release) struct profile scratch;

	profile_init(&scratch);
	TRY(stream_make_seekable(&source->stream));
	if (source->is_perf) {
		SCOPED(drop_perf_data) struct perf_data *data = NULL;

		TRY(perf_data_open(&source->stream, source->folder_fd, &scratch, &data));
		TRY(perf_data_read(data, &finder.records));
	} else {
		TRY(recording_read_stream(&source->stream, &scratch, &finder.samples));
	}
	stream_seek(&source->stream, 0);
	return NULL;
}

/* Of the files with samples or frames in them; the others do not matter. */
static void note_absent_files(struct profile *profile)
{
	const struct tables *tables = &profile->tables;
	const struct module *first = NULL;
	size_t count = 0;

	for (uint32_t id = 1; id < tables->modules.count; id++) {
		const struct module *module = tables_module(tables, id);

		if (module->problem && module->kind == MODULE_FILE && !count++)
			first = module;
	}
	if (first)
		vec_push(
			&profile->notes,
			xasprintf(
				"%zu of the files that ran, such as '%s', cannot be found or shown to be the same build, so their code has no names; point --symfs at a copy of that machine's files, or unpack its 'perf archive' in ~/.debug",
				count, tables_text(tables, first->path)));
}

static struct error *read_perf_data(struct source *source)
{
	const struct replay_request *request = source->request;
	SCOPED(drop_perf_data) struct perf_data *data = NULL;
	SCOPED(programs_release) struct programs programs = { 0 };

	TRY(perf_data_open(&source->stream, source->folder_fd, request->profile, &data));
	*request->origin = perf_data_origin(data);
	request->objects->origin = request->origin;

	struct resolver *resolver = resolver_new(&(struct resolver_options){
		.profile = request->profile,
		.objects = request->objects,
		.unwinder = request->unwinder,
		.kernel_lookup = { programs_name_kernel_address, &programs },
		.sink = request->sink,
	});
	struct error *err = perf_data_read(data, resolver_input(resolver));
	struct work_stats stats = resolver_stats(resolver);

	request->stats->rule_hits += stats.rule_hits;
	request->stats->rule_misses += stats.rule_misses;
	resolver_free(resolver);
	note_absent_files(request->profile);
	return err;
}

static struct error *add_late_names(struct sample_sink *sink, const struct sample *given)
{
	struct source *source = CONTAINER_OF(sink, struct source, unwound);
	struct sample sample = *given;
	uint32_t pid = tables_thread(source->late.tables, sample.context.thread)->pid;

	sample.context.stack =
		late_namer_apply(&source->late, sample.context.stack, pid, sample.time_ns);
	return source->request->sink->take(source->request->sink, &sample);
}

static struct error *read_own_format(struct source *source)
{
	const struct replay_request *request = source->request;
	struct profile *profile = request->profile;
	SCOPED(deferred_release) struct deferred deferred;

	request->objects->origin = NULL;
	source->unwound.take = add_late_names;
	source->late = (struct late_namer){ .tables = &profile->tables, .late = &profile->late };
	deferred_init(&deferred, profile, request->objects, request->unwinder, &source->unwound);
	TRY(recording_read_stream(&source->stream, profile, &deferred.sink));
	request->stats->rule_hits += unwinder_stats(deferred.unwinder)->rule_hits;
	request->stats->rule_misses += unwinder_stats(deferred.unwinder)->rule_misses;
	return NULL;
}

static struct error *read_source(struct source *source)
{
	TRY(stream_fill(&source->stream, sizeof(uint64_t)));
	source->is_perf = perf_data_is_at(stream_unread(&source->stream));
	if (source->request->span)
		TRY(find_span(source, source->request->span));
	return source->is_perf ? read_perf_data(source) : read_own_format(source);
}

struct error *replay_recording(const struct replay_request *request)
{
	SCOPED(source_release)
	struct source source = { .request = request, .fd = -1, .folder_fd = -1 };

	TRY(open_source(request->path, &source));

	struct error *err = read_source(&source);

	*request->bytes_read += stream_offset(&source.stream);
	return !err || ferror(stdout) ? err : error_wrap(err, "cannot read '%s'", request->path);
}
