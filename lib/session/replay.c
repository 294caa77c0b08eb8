#include "lib/session/replay.h"

#include "lib/file/perf/data.h"
#include "lib/file/reader.h"
#include "lib/profile/waits.h"
#include "lib/resolve/deferred.h"
#include "lib/resolve/resolver.h"

#include <fcntl.h>
#include <glob.h>

struct input {
	const struct replay_request *request;
	int fd, folder_fd;
	struct stream stream;
	bool is_perf;
	struct sample_sink unwound; /* gives JIT frames their late names */
	struct late_namer late;
};

static bool has_rotated_files(const char *path)
{
	SCOPED(drop_memory) char *pattern = xasprintf("%s.*T*Z", path);
	SCOPED(globfree) glob_t found = { 0 };

	return !glob(pattern, GLOB_NOSORT, NULL, &found);
}

static struct error *open_path(const char *path, int *fd)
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
	if (has_rotated_files(path))
		return error_advise(
			err, "to read the files of --rotate or --last, name them or their folder");
	if (!strcmp(path, "prof.data") && !access("perf.data", F_OK))
		return error_advise(err, "to read perf's recording, add '-i perf.data'");
	return error_advise(err, "make a recording with 'prof record', or name one with -i");
}

/* What `perf record --threads` makes is a folder, whose header is the file "data". */
static struct error *open_input(const char *path, struct input *input)
{
	struct stat st;

	TRY(open_path(path, &input->fd));
	if (!fstat(input->fd, &st) && S_ISDIR(st.st_mode)) {
		SCOPED(drop_memory) char *header = xasprintf("%s/data", path);

		input->folder_fd = input->fd;
		input->fd = io_open_regular(header, &st);
		if (input->fd < 0)
			return error_advise(
				error_from_errno(EISDIR, "cannot read '%s'", path),
				"name a recording, or a folder that has the files of --rotate or --last");
	}
	input->stream = stream_of_fd(input->fd);
	return NULL;
}

static void input_release(struct input *input)
{
	late_namer_release(&input->late);
	stream_release(&input->stream);
	drop_fd(&input->fd);
	drop_fd(&input->folder_fd);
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

/* Reads the recording once to find its first and last sample, as --time percentages need. */
static struct error *scan(struct input *input, struct profile *scratch, struct time_span *span)
{
	struct span_finder finder = { { widen_by_sample }, { widen_by_record }, span };

	TRY(stream_make_seekable(&input->stream));
	if (input->is_perf) {
		SCOPED(drop_perf_data) struct perf_data *data = NULL;

		TRY(perf_data_open(&input->stream, input->folder_fd, scratch, &data));
		TRY(perf_data_read(data, &finder.records));
	} else {
		TRY(recording_read_stream(&input->stream, scratch, &finder.samples));
	}
	stream_seek(&input->stream, 0);
	return NULL;
}

static struct error *find_span(struct input *input, struct time_span *span)
{
	SCOPED(profile_release) struct profile scratch;

	profile_init(&scratch);
	return scan(input, &scratch, span);
}

struct span_lister {
	struct sample_sink sink;
	struct profile profile;
	struct span_list *spans;
	bool has_no_spans;
};

static struct error *list_span(struct sample_sink *sink, const struct sample *sample)
{
	struct span_lister *l = CONTAINER_OF(sink, struct span_lister, sink);

	l->has_no_spans = !l->spans->spans.count && !profile_find_event(&l->profile, PROFILE_SPAN);
	if (l->has_no_spans)
		return error_new(ERROR_FAILED, "the recording has no spans");
	span_list_add(l->spans, &l->profile, sample);
	return NULL;
}

/* Reads the recording once for its spans, or only as far as it takes to see that it has none. */
static struct error *list_spans(struct input *input, struct span_list *spans)
{
	struct span_lister lister = { .sink = { list_span }, .spans = spans };

	TRY(stream_make_seekable(&input->stream));
	profile_init(&lister.profile);

	SCOPED(drop_error)
	struct error *err = recording_read_stream(&input->stream, &lister.profile, &lister.sink);

	profile_release(&lister.profile);
	stream_seek(&input->stream, 0);
	return lister.has_no_spans ? NULL : MOVE(err);
}

/* Warns of the files that have samples or frames but cannot be found. */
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
				"%zu of the sampled programs and libraries, such as '%s', cannot be found or verified as the same build, so their code has no symbols; point --symfs at a copy of that machine's files, or unpack its 'perf archive' in ~/.debug",
				count, tables_text(tables, first->path)));
}

static struct error *read_perf_data(struct input *input)
{
	const struct replay_request *request = input->request;
	SCOPED(drop_perf_data) struct perf_data *data = NULL;
	SCOPED(programs_release) struct programs programs = { 0 };

	TRY(perf_data_open(&input->stream, input->folder_fd, request->profile, &data));
	*request->origin = perf_data_origin(data);
	request->objects->origin = request->origin;

	struct resolver *resolver = resolver_new(&(struct resolver_options){
		.profile = request->profile,
		.objects = request->objects,
		.unwinder = request->unwinder,
		.workers = request->workers,
		.kernel_lookup = { programs_name_kernel_address, &programs },
		.sink = request->sink,
	});

	perf_data_use_workers(data, workers_or_default(request->workers),
			      resolver_preview(resolver));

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
	struct input *input = CONTAINER_OF(sink, struct input, unwound);
	struct sample sample = *given;
	uint32_t pid = tables_thread(input->late.tables, sample.context.thread)->pid;

	sample.context.stack =
		late_namer_apply(&input->late, sample.context.stack, pid, sample.time_ns);
	return input->request->sink->take(input->request->sink, &sample);
}

static struct error *read_own_format(struct input *input)
{
	const struct replay_request *request = input->request;
	struct profile *profile = request->profile;
	SCOPED(deferred_release) struct deferred deferred;

	request->objects->origin = NULL;
	input->unwound.take = add_late_names;
	input->late = late_namer_of(&profile->tables, &profile->late);
	deferred_init(&deferred, profile, request->objects, request->unwinder, &input->unwound);
	deferred.pool = pool_new(request->workers);
	TRY(recording_read_stream(&input->stream, profile, &deferred.sink));
	request->stats->rule_hits += unwinder_stats(deferred.unwinder)->rule_hits;
	request->stats->rule_misses += unwinder_stats(deferred.unwinder)->rule_misses;
	return NULL;
}

static struct error *read_input(struct input *input)
{
	TRY(stream_fill(&input->stream, sizeof(uint64_t)));
	input->is_perf = perf_data_is_at(stream_unread(&input->stream));
	if (input->request->span)
		TRY(find_span(input, input->request->span));
	if (input->request->spans && !input->is_perf)
		TRY(list_spans(input, input->request->spans));
	return input->is_perf ? read_perf_data(input) : read_own_format(input);
}

struct error *replay_recording(const struct replay_request *request)
{
	SCOPED(input_release)
	struct input input = { .request = request, .fd = -1, .folder_fd = -1 };

	TRY(open_input(request->path, &input));

	struct error *err = read_input(&input);

	*request->bytes_read += stream_offset(&input.stream);
	return !err || ferror(stdout) ? err : error_wrap(err, "cannot read '%s'", request->path);
}

struct error *replay_extent(const char *path, bool with_end, struct recording_extent *out)
{
	SCOPED(input_release) struct input input = { .fd = -1, .folder_fd = -1 };
	SCOPED(profile_release) struct profile profile;

	profile_init(&profile);
	TRY(open_input(path, &input));
	TRY(stream_fill(&input.stream, sizeof(uint64_t)));
	input.is_perf = perf_data_is_at(stream_unread(&input.stream));
	if (with_end)
		TRY(scan(&input, &profile, &(struct time_span){ 0 }));
	else if (!input.is_perf)
		TRY(recording_read_head(&input.stream, &profile));
	*out = (struct recording_extent){
		profile.start_ns, profile.end_ns, profile.start_wall_ns, profile.run_start_ns,
		.has_heap = profile_find_event(&profile, PROFILE_HEAP_ALLOC)
	};
	snprintf(out->host, sizeof(out->host), "%s", profile.host ?: "");
	return NULL;
}
