#include "cmd/view/input.h"

#include "cmd/live/settings.h"
#include "cmd/message.h"
#include "lib/file/perf/data.h"
#include "lib/file/reader.h"
#include "lib/resolve/resolver.h"

#include <fcntl.h>

/* A recording of either format, open for reading. */
struct source {
	int fd, folder_fd;
	struct stream stream;
	bool is_perf;
};

const struct option_def input_options[] = {
	{ 'i', "input", "FILE", "a recording by prof or perf (default: prof.data; - is a pipe)",
	  OPTION_SETS(struct input_settings, path) },
	{ 0, "symfs", "DIR", "look for the recorded machine's files under this folder",
	  OPTION_SETS(struct input_settings, symfs) },
	{ 0, "unwinder", "NAME", "for raw stacks: libdw (default) or libunwind",
	  OPTION_SETS(struct input_settings, unwinder) },
	{ 0 },
};

struct error *input_settings_take_operand(struct input_settings *settings,
					  const struct command_line *line)
{
	if (line->operand_count < line->most_operands)
		return NULL;
	if (settings->path)
		return error_new(ERROR_USAGE, "two recordings are named, '%s' and '%s'; give one",
				 settings->path, line->operands[line->operand_count - 1]);
	settings->path = line->operands[line->operand_count - 1];
	return NULL;
}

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
	return stream_seek(&source->stream, 0);
}

/* Of the files with samples or frames in them; the others do not matter. */
static void note_absent_files(struct input *in)
{
	const struct tables *tables = &in->profile.tables;
	const struct module *first = NULL;
	size_t count = 0;

	for (uint32_t id = 1; id < tables->modules.count; id++) {
		const struct module *module = tables_module(tables, id);

		if (module->problem && module->kind == MODULE_FILE && !count++)
			first = module;
	}
	if (first)
		notify(&in->objects.notifier,
		       "%zu of the files that ran, such as '%s', cannot be found or shown to be the same build, so their code has no names; point --symfs at a copy of that machine's files, or unpack its 'perf archive' in ~/.debug",
		       count, tables_text(tables, first->path));
}

static struct error *read_perf_data(struct input *in, struct source *source,
				    enum unwinder_kind unwinder)
{
	SCOPED(drop_perf_data) struct perf_data *data = NULL;

	TRY(perf_data_open(&source->stream, source->folder_fd, &in->profile, &data));
	in->origin = perf_data_origin(data);
	in->objects.origin = &in->origin;

	struct resolver *resolver = resolver_new(&(struct resolver_options){
		.tracing.profile = &in->profile,
		.tracing.objects = &in->objects,
		.tracing.unwinder = unwinder,
		.sink = &in->selection.sink,
	});
	struct error *err = perf_data_read(data, resolver_input(resolver));

	in->resolver_stats = resolver_stats(resolver);
	resolver_free(resolver);
	note_absent_files(in);
	return err;
}

static struct error *read_source(struct input *in, struct source *source,
				 const struct view_settings *view, enum unwinder_kind unwinder)
{
	TRY(stream_fill(&source->stream, sizeof(uint64_t)));
	source->is_perf = perf_data_is_at(stream_unread(&source->stream));
	if (time_ranges_have_percentages(&view->rules.times))
		TRY(find_span(source, &in->selection.span));
	if (source->is_perf)
		return read_perf_data(in, source, unwinder);
	return recording_read_stream(&source->stream, &in->profile, &in->deferred.sink);
}

static struct error *check_symfs(const char *folder)
{
	SCOPED(drop_dir) DIR *dir = opendir(folder);

	if (dir)
		return NULL;
	return error_advise(error_from_errno(errno, "cannot use '%s' for --symfs", folder),
			    "name the folder that stands for the recorded machine's root");
}

static struct error *check_event_choice(const struct profile *profile,
					const struct selection_rules *rules)
{
	SCOPED(buffer_release) struct buffer names = { 0 };

	vec_for(event, &profile->events) {
		if (selection_rules_want_event(rules, event))
			return NULL;
		buffer_printf(&names, "%s%s", names.size ? ", " : "", event->name);
	}
	if (rules->wall_clock)
		return error_new(
			ERROR_USAGE,
			"--wall-clock adds up time on and off the CPU; record with --off-cpu");
	return error_new(ERROR_USAGE, "the recording has no event '%s'; it has %s", rules->event,
			 buffer_text(&names));
}

static struct error *add_late_names(struct sample_sink *sink, const struct sample *given)
{
	struct input *in = CONTAINER_OF(sink, struct input, unwound);
	struct sample sample = *given;
	uint32_t pid = tables_thread(&in->profile.tables, sample.context.thread)->pid;

	sample.context.stack =
		late_namer_apply(&in->late, sample.context.stack, pid, sample.time_ns);
	return in->selection.sink.take(&in->selection.sink, &sample);
}

static void show_progress(void *context UNUSED, const char *text)
{
	if (*text)
		progress("%s", text);
	else
		progress_clear();
}

static void keep_warning(void *profile, const char *text)
{
	profile_add_note(profile, text);
}

struct error *input_read(struct input *in, const struct input_settings *settings,
			 struct view_settings *view, struct sample_sink *sink)
{
	const char *path = settings->path ?: "prof.data";
	enum unwinder_kind unwinder = UNWINDER_RULES;
	SCOPED(source_release) struct source source = { .fd = -1, .folder_fd = -1 };

	if (settings->unwinder)
		TRY(unwinder_kind_parse(settings->unwinder, &unwinder));
	if (settings->symfs)
		TRY(check_symfs(settings->symfs));
	TRY(open_source(path, &source));
	in->objects.symfs = settings->symfs;
	profile_init(&in->profile);
	in->objects.notifier = (struct notifier){ keep_warning, &in->profile };
	in->debug_server = (struct debug_server){ .warnings = in->objects.notifier,
						  .progress.notify = show_progress };
	in->objects.debug_server = &in->debug_server;
	in->naming = (struct naming){ .tables = &in->profile.tables,
				      .objects = &in->objects,
				      .rewrites = &view->rules.rewrites,
				      .no_inlines = view->no_inlines };
	selection_init(&in->selection, &view->rules, &in->profile, &in->naming, sink);
	in->unwound.take = add_late_names;
	in->late = (struct late_namer){ .tables = &in->profile.tables, .late = &in->profile.late };
	deferred_init(&in->deferred, &in->profile.tables, &in->objects, unwinder, &in->unwound);

	struct error *err = read_source(in, &source, view, unwinder);

	if (err)
		return ferror(stdout) ? err : error_wrap(err, "cannot read '%s'", path);
	return check_event_choice(&in->profile, &view->rules);
}

struct work_stats input_stats(const struct input *in)
{
	const struct unwind_stats *rules = unwinder_stats(in->deferred.unwinder);

	return (struct work_stats){ in->objects.opened, in->objects.reused,
				    rules->rule_hits + in->resolver_stats.rule_hits,
				    rules->rule_misses + in->resolver_stats.rule_misses };
}

void input_release(struct input *in)
{
	deferred_release(&in->deferred);
	late_namer_release(&in->late);
	selection_release(&in->selection);
	naming_release(&in->naming);
	object_store_release(&in->objects);
	debug_server_release(&in->debug_server);
	profile_release(&in->profile);
}
