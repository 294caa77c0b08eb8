#include "lib/runtime/interpreter/notes.h"

#include "lib/base/units.h"

#define START_UP_NS (100 * NS_PER_MS) /* by then a runtime has written its first names */
#define NOTABLE_INVALID_PERCENT 2.0

enum {
	SAMPLES_WORTH_A_NOTE = 50,
	FEWEST_WORTH_A_NOTE = 5, /* in a whole run */
};

static void explain_absent(const struct frame_notes *n)
{
	const struct runtime_context *context = n->context;
	const struct interpreter_build *build = n->build;
	SCOPED(buffer_release) struct buffer text = { 0 };

	buffer_printf(&text, "%s functions are not shown, only the interpreter's C frames: ",
		      n->builds->language->name);
	if (n->is_readable)
		buffer_printf(
			&text,
			"no thread of %s had any frames; if it was running code, '%s' may be a patched or unusual build",
			build->version, build->object->identity.path);
	else if (!context->programs)
		buffer_add_text(&text, "perf does not record them; use 'sudo prof record'");
	else if (build->problem)
		buffer_printf(&text, "prof cannot read %s in '%s', as %s", build->version,
			      build->object->identity.path, build->problem);
	else if (context->defers_unwinding)
		buffer_add_text(&text,
				"--unwind later cannot place them in its stacks; leave it out");
	else
		buffer_add_text(&text, programs_late_error(context->programs,
							   n->builds->language->attachment));
	if (build->flag && !n->is_readable)
		buffer_printf(&text, "%s %s", context->programs && build->problem ? ";" : ", or",
			      build->flag);
	notify(&context->objects->notifier, "%s", buffer_text(&text));
}

static void explain_invalid(const struct frame_notes *n)
{
	notify(&n->context->objects->notifier,
	       "%s of the samples of %s have only native frames, because the chain of frames failed validation, or its names could not be read; '%s' may be a patched or unusual build",
	       format_share(n->invalid, n->samples).text, n->build->version,
	       n->build->object->identity.path);
}

/* Start-up, and a thread that runs no code, leave a few samples without frames in any run. */
static void explain_if_notable(struct frame_notes *n, uint64_t least, bool has_started)
{
	if (n->has_explained)
		return;
	n->has_explained = true;
	if (n->invalid >= least && percent_of(n->invalid, n->samples) >= NOTABLE_INVALID_PERCENT)
		explain_invalid(n);
	else if (has_started && n->without >= (n->is_readable ? SAMPLES_WORTH_A_NOTE : least) &&
		 n->without > n->named &&
		 !(n->is_readable && (n->found || !n->build->object->is_interpreter)))
		explain_absent(n);
	else
		n->has_explained = false;
}

void notes_count(struct frame_notes *n, const struct interpreter_build *build,
		 const struct runtime_sample *sample, enum walk_result result)
{
	uint64_t time_ns = sample->record->time_ns;
	bool is_running = false, is_named = false;

	n->samples++;
	n->found += result == WALK_FOUND;
	if (n->has_explained || result == WALK_FOUND || (result == WALK_EMPTY && n->found))
		return;
	/* A program may load an interpreter and never use it. */
	for (size_t i = 0; i < sample->depth; i++) {
		const struct mapping *mapping = sample->frames[i].mapping;

		is_running |= mapping && mapping->object == build->object;
		is_named |= mapping && mapping->object->identity.kind == OBJECT_ANONYMOUS &&
			    build->flag;
	}
	if (result == WALK_INVALID)
		n->invalid++;
	else if (is_named)
		n->named++;
	else if (is_running)
		n->without++;
	else
		return;
	n->build = build;
	n->is_readable = result != WALK_IMPOSSIBLE;
	n->first_without_ns = n->first_without_ns ?: time_ns;
	/* An interpreter that can be read may spend long in its own start-up, as php-fpm does. */
	explain_if_notable(n, SAMPLES_WORTH_A_NOTE,
			   !n->is_readable && time_ns - n->first_without_ns >= START_UP_NS);
}

void notes_finish(struct frame_notes *n)
{
	explain_if_notable(n, FEWEST_WORTH_A_NOTE, true);
}
