#include "cmd/view/input.h"

#include "cmd/live/settings.h"
#include "lib/file/reader.h"

#include <fcntl.h>
#include <sys/mman.h>

const struct option_def input_options[] = {
	{ 'i', "input", "FILE", "the recording (default: prof.data; - is a pipe)",
	  OPTION_SETS(struct input_settings, path) },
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
	return error_advise(err, "make a recording with 'prof record', or name one with -i");
}

/* Replaces a pipe by a copy in memory, which can be read twice. */
static struct error *make_rewindable(int *fd)
{
	SCOPED(buffer_release) struct buffer all = { 0 };

	if (lseek(*fd, 0, SEEK_CUR) == 0)
		return NULL;

	SCOPED(drop_fd) int copy = memfd_create("recording", MFD_CLOEXEC);

	if (copy < 0 || !io_read_fd(*fd, &all) || !io_write(copy, buffer_bytes(&all)) ||
	    lseek(copy, 0, SEEK_SET))
		return error_from_errno(errno, "cannot keep a copy");
	close(*fd);
	*fd = MOVE_FD(copy);
	return NULL;
}

struct span_finder {
	struct sample_sink sink;
	struct time_span *span;
};

static struct error *widen_span(struct sample_sink *sink, const struct sample *sample)
{
	struct time_span *span = CONTAINER_OF(sink, struct span_finder, sink)->span;

	span->first_ns = MIN(span->first_ns ?: UINT64_MAX, sample->time_ns);
	span->last_ns = MAX(span->last_ns, sample->time_ns);
	return NULL;
}

/* Percentages of time mean nothing until the last sample is known. */
static struct error *find_span(int *fd, struct time_span *span)
{
	struct span_finder finder = { { widen_span }, span };
	SCOPED(profile_release) struct profile scratch;

	profile_init(&scratch);
	TRY(make_rewindable(fd));
	TRY(recording_read(*fd, &scratch, &finder.sink));
	return lseek(*fd, 0, SEEK_SET) ? error_from_errno(errno, "cannot go back to the start")
				       : NULL;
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
	return error_new(ERROR_USAGE, "the recording has no event '%s'; it has %s", rules->event,
			 buffer_text(&names));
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
	SCOPED(drop_fd) int fd = -1;
	struct error *err = NULL;

	if (settings->unwinder)
		TRY(unwinder_kind_parse(settings->unwinder, &unwinder));
	TRY(open_input(path, &fd));
	profile_init(&in->profile);
	in->objects.notifier = (struct notifier){ keep_warning, &in->profile };
	in->naming = (struct naming){ .tables = &in->profile.tables,
				      .objects = &in->objects,
				      .rewrites = &view->rules.rewrites,
				      .no_inlines = view->no_inlines };
	selection_init(&in->selection, &view->rules, &in->profile, &in->naming, sink);
	deferred_init(&in->deferred, &in->profile.tables, &in->objects, unwinder,
		      &in->selection.sink);
	if (time_ranges_have_percentages(&view->rules.times))
		err = find_span(&fd, &in->selection.span);
	err = err ?: recording_read(fd, &in->profile, &in->deferred.sink);
	if (err)
		return ferror(stdout) ? err : error_wrap(err, "cannot read '%s'", path);
	return check_event_choice(&in->profile, &view->rules);
}

struct work_stats input_stats(const struct input *in)
{
	const struct unwind_stats *rules = unwinder_stats(in->deferred.unwinder);

	return (struct work_stats){ in->objects.opened, in->objects.reused, rules->rule_hits,
				    rules->rule_misses };
}

void input_release(struct input *in)
{
	deferred_release(&in->deferred);
	selection_release(&in->selection);
	naming_release(&in->naming);
	object_store_release(&in->objects);
	profile_release(&in->profile);
}
