#include "cmd/view/input.h"

#include "cmd/live_options.h"
#include "cmd/message.h"
#include "lib/base/io.h"
#include "lib/base/units.h"
#include "lib/profile/waits.h"
#include "lib/query/function_choice.h"
#include "lib/query/merge.h"
#include "lib/session/inputs.h"

static struct error *add_path(void *input_settings, const char *path)
{
	struct input_settings *settings = input_settings;

	if (settings->path_count == MAX_INPUTS)
		return error_new(ERROR_USAGE, "too many recordings; name at most %d", MAX_INPUTS);
	settings->paths[settings->path_count++] = path;
	return NULL;
}

static struct error *set_quiet(void *settings, const char *value UNUSED)
{
	((struct input_settings *)settings)->is_quiet = true;
	warnings_silence();
	return NULL;
}

static struct error *set_workers(void *settings, const char *value)
{
	uint64_t *workers = &((struct input_settings *)settings)->workers;

	if (parse_uint(value, workers) && *workers && *workers <= MAX_WORKERS)
		return NULL;
	return error_new(ERROR_USAGE, "'%s' is not a number of threads; give 1 to %d", value,
			 MAX_WORKERS);
}

const struct option_def input_options[] = {
	{ 'i', "input", "FILE",
	  "read this recording by prof or perf, or this folder of rotated ones (default: prof.data); repeat -i to merge several",
	  OPTION_CALLS(add_path) },
	{ 0, "symfs", "DIR", "look for the recorded machine's binaries and debug files under DIR",
	  OPTION_SETS(struct input_settings, symfs) },
	{ 0, "unwinder", "NAME",
	  "unwinder for recordings that hold raw stack copies: libdw (default) or libunwind",
	  OPTION_SETS(struct input_settings, unwinder), .choices = "libdw libunwind" },
	{ 0, "workers", "N",
	  "read and unwind stack copies on up to N threads (default: one for each CPU, up to 16)",
	  OPTION_CALLS(set_workers) },
	{ 'q', "quiet", NULL, "print no warnings", OPTION_CALLS(set_quiet) },
	{ 0 },
};

const struct option_def vmlinux_options[] = {
	{ 'k', "vmlinux", "FILE",
	  "take the kernel's instructions from FILE, if it is the build that was profiled",
	  OPTION_SETS(struct input_settings, vmlinux) },
	{ 0 },
};

struct error *input_settings_take_operand(struct input_settings *settings,
					  const struct command_line *line)
{
	for (int i = 0; i < line->operand_count; i++)
		TRY(add_path(settings, line->operands[i]));
	return NULL;
}

/* Fails if a recording is named twice. It compares inodes, so different paths to one file count. */
static struct error *check_repeats(const input_files *inputs)
{
	SCOPED(interner_release) struct interner files = { 0 };

	vec_for(input, inputs) {
		const char *path = input->path;
		struct stat st;
		bool exists = !stat(path, &st);
		const uint64_t inode[] = { exists ? st.st_dev : 0, exists ? st.st_ino : 0 };
		struct bytes identity =
			exists ? (struct bytes){ inode, sizeof(inode) } : bytes_of(path);

		if (interner_find(&files, identity))
			return error_new(
				ERROR_USAGE,
				"'%s' is named twice, and would count twice; leave one out", path);
		interner_add(&files, identity);
	}
	return NULL;
}

static struct error *check_symfs(const char *folder)
{
	SCOPED(drop_dir) DIR *dir = opendir(folder);

	if (dir)
		return NULL;
	return error_advise(
		error_from_errno(errno, "cannot use '%s' for --symfs", folder),
		"name the folder that holds a copy of the recorded machine's root file system");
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

/* The caller sets the profile, unwinder and sink of `request`; this sets the rest. */
static struct error *read_recording(struct input *in, const struct input_file *file,
				    const struct input_file *next, struct replay_request request)
{
	struct selection *selection = &in->selection;
	const struct profile *profile = request.profile;
	bool is_first = !in->is_continued;

	if (is_first)
		selection_begin(selection);
	selection_set_recording(selection, profile, file->path);
	selection->span = file->run;
	selection->run_start_ns = file->run.start_ns;
	request.path = file->path;
	request.workers = in->workers;
	request.objects = &in->objects;
	request.origin = &in->origin;
	request.stats = &in->unwinding;
	request.bytes_read = &in->bytes_read;
	if (time_ranges_have_percentages(&selection->rules->times) && !file->run.start_ns)
		request.span = &selection->span;
	if (selection->rules->needs_durations)
		request.spans = &selection->spans;

	struct error *err = replay_recording(&request);

	in->is_continued = next && input_file_continues(file, profile->end_ns, next);
	if (!err && !in->is_continued)
		err = selection_finish(selection);
	if (is_first && profile->run_start_ns && profile->run_start_ns != profile->start_ns &&
	    profile_find_event(profile, PROFILE_HEAP_LIVE))
		profile_add_note(
			&in->profile,
			"heap-live lacks the blocks that were allocated before the first file; read the run's earlier files too");
	selection_set_recording(selection, &in->profile, NULL);
	return err;
}

static struct error *read_merged(struct input *in, const input_files *files, bool any_order,
				 enum unwinder_kind unwinder)
{
	struct sample_sink *sink = in->selection.next;
	SCOPED(merger_release) struct merger merger;
	struct error *err = NULL;

	merger_init(&merger, &in->profile, &in->selection.sink);
	if (!any_order)
		in->selection.next = &merger.holder;
	for (size_t i = 0; !err && i < files->count; i++) {
		SCOPED(profile_release) struct profile part;

		progress("reading recording %zu of %zu", i + 1, files->count);
		profile_init(&part);
		merger_begin(&merger, &part);
		err = read_recording(
			in, &files->items[i], i + 1 < files->count ? &files->items[i + 1] : NULL,
			(struct replay_request){
				.profile = &part, .unwinder = unwinder, .sink = &merger.input });
		merger_end(&merger, files->items[i].path);
	}
	progress_clear();
	in->selection.next = sink;
	return err ?: merger_finish(&merger, sink);
}

static void input_init(struct input *in, const struct input_settings *settings,
		       struct view_settings *view, struct sample_sink *sink)
{
	in->workers = settings->workers;
	in->objects.symfs = settings->symfs;
	in->objects.vmlinux = settings->vmlinux;
	profile_init(&in->profile);
	in->profile.has_wall_clock = view->rules.wall_clock;
	in->objects.recorded_at_ns = &in->profile.start_wall_ns;
	in->objects.notifier = (struct notifier){ keep_warning, &in->profile };
	debug_server_init(&in->debug_server, in->objects.notifier,
			  (struct notifier){ .notify = show_progress });
	in->objects.debug_server = &in->debug_server;
	symbolizer_init(&in->symbolizer, &in->profile.tables, &in->objects);
	in->symbolizer.rewriter = name_rewriter_of(&view->rules.rewrites);
	in->symbolizer.no_inlines = view->no_inlines;
	/*
	 * Functions of the same name get a suffix, as in "helper [parse.c:12]", only once a second
	 * one is seen. A filter runs before that, so the symbolizer is told which names the filters
	 * use.
	 */
	vec_for(condition, &view->rules.conditions)
		if (condition->operand &&
		    (condition->key.kind == KEY_SYM || condition->key.kind == KEY_STACK))
			homonyms_expect(&in->symbolizer.homonyms, condition->operand);
	view_choose_fields(view);
	selection_init(&in->selection, &view->rules, &in->profile, &in->symbolizer, sink);
	in->selection.tap = in->tap;
}

struct error *input_read(struct input *in, const struct input_settings *settings,
			 struct view_settings *view, struct sample_sink *sink)
{
	enum unwinder_kind unwinder = UNWINDER_RULES;
	SCOPED(input_files_release) input_files files = { 0 };

	TRY(input_files_choose(
		&files, settings->path_count ? settings->paths : &(const char *){ "prof.data" },
		MAX(settings->path_count, 1), &view->rules, key_list_has(&view->keys, KEY_TIME)));
	TRY(check_repeats(&files));
	if (settings->unwinder)
		TRY(unwinder_kind_parse(settings->unwinder, &unwinder));
	if (settings->symfs)
		TRY(check_symfs(settings->symfs));
	if (settings->vmlinux && access(settings->vmlinux, R_OK))
		return error_advise(error_from_errno(errno, "cannot read '%s'", settings->vmlinux),
				    "name the kernel's uncompressed ELF file");
	input_init(in, settings, view, sink);
	if (files.count > 1)
		TRY(read_merged(in, &files, settings->any_order, unwinder));
	else
		TRY(read_recording(in, files.items, NULL,
				   (struct replay_request){ .profile = &in->profile,
							    .unwinder = unwinder,
							    .sink = &in->selection.sink }));
	view_note_hints(view, &in->selection);
	return check_event_choice(&in->profile, &view->rules);
}

struct error *input_choose_function(struct input *in, const struct aggregate *aggregate,
				    const char *wanted, char **out)
{
	struct error *err = function_choose(&in->symbolizer, aggregate, wanted, out);

	if (err && err->errnum == ENOENT && in->selection.frames.has_managed &&
	    !in->selection.rules->frames)
		return error_advise(err, "for one of the interpreter's own, add --frames all");
	return err;
}

enum {
	BASE_FRAME_LIMIT = 50000000,
	FRAMES_PER_BYTE = 100,
};

uint64_t input_max_frames(const struct input *in)
{
	return BASE_FRAME_LIMIT + FRAMES_PER_BYTE * in->bytes_read;
}

struct error *input_check_frames(const struct input *in, const struct aggregate *aggregate,
				 bool for_trees)
{
	uint64_t frames = aggregate_count_frames(aggregate, NULL, &in->profile.tables, for_trees);

	if (frames <= input_max_frames(in))
		return NULL;
	return error_new(
		ERROR_FAILED,
		"the stacks have %s frames in all, more than the limit of %s plus %d for each byte of input; choose fewer with --time or --where, or use a report without trees",
		format_count(frames).text, format_count(BASE_FRAME_LIMIT).text, FRAMES_PER_BYTE);
}

struct work_stats input_stats(const struct input *in)
{
	return (struct work_stats){ in->objects.opened, in->objects.reused, in->unwinding.rule_hits,
				    in->unwinding.rule_misses };
}

void input_release(struct input *in)
{
	selection_release(&in->selection);
	symbolizer_release(&in->symbolizer);
	object_store_release(&in->objects);
	debug_server_release(&in->debug_server);
	profile_release(&in->profile);
}
