#include "lib/runtime/interpreter/tracker.h"

#include "lib/bpf/variable.h"
#include "lib/runtime/interpreter/codes.h"
#include "lib/runtime/interpreter/merge.h"
#include "lib/runtime/interpreter/notes.h"
#include "lib/runtime/interpreter/variables.h"

#include <bpf/libbpf.h>
#include <sys/mman.h>

#define DESCRIBED_BYTES (DESCRIBED_SLOTS * sizeof(__u64))

struct tracker {
	const struct interpreter *language;
	struct runtime_context context;
	struct builds builds;
	struct codes codes;
	struct frame_notes notes;
	struct variable_reader variables;

	/* For the current sample. */
	VEC(struct managed_frame) frames;
	VEC(struct code *) frame_codes;
	id_vec callers;
	struct frame_walk *sleeper;
	struct map thread_hints;
};

void *tracker_new(const struct runtime_context *context, const struct interpreter *language)
{
	static const variable_labels none;
	const variable_labels *variables =
		language->reads_variables && context->variables ? context->variables : &none;
	struct tracker *t = xmalloc(sizeof(*t));

	*t = (struct tracker){
		.language = language,
		.context = *context,
		.builds = { .language = language,
			    .programs = context->defers_unwinding || context->no_managed_frames
						? NULL
						: context->programs,
			    .variables = variables,
			    .notifier = &context->objects->notifier },
		.codes.language = language,
		.notes = { .builds = &t->builds, .context = &t->context },
		.variables.variables = variables,
	};
	return t;
}

void tracker_free(void *state)
{
	struct tracker *t = state;

	if (t->codes.described)
		munmap(t->codes.described, DESCRIBED_BYTES);
	codes_release(&t->codes);
	builds_release(&t->builds);
	variable_reader_release(&t->variables);
	vec_release(&t->frames);
	vec_release(&t->frame_codes);
	vec_release(&t->callers);
	free(t->sleeper);
	map_release(&t->thread_hints);
	free(t);
}

/* Where a library is loaded is known only from its process. */
bool tracker_expect_file(void *state, struct object *object)
{
	struct tracker *t = state;
	const struct interpreter_build *build = builds_of_object(&t->builds, object);

	if (!build || !builds_can_read(&t->builds, build))
		return false;
	builds_announce_program(&t->builds, build);
	return !tls_is_main_module(object->file);
}

void tracker_expect_process(void *state, uint32_t pid, const struct address_space *space)
{
	builds_announce_process(&((struct tracker *)state)->builds, pid, space);
}

void tracker_on_record(void *state, struct machine *machine, const struct record *record)
{
	struct tracker *t = state;

	if (record->kind != RECORD_MMAP || !record->mmap.executable)
		return;

	const struct process *process = map_get_pointer(&machine->processes, record->pid);
	const struct mapping *mapping =
		process ? space_find(process->space, record->mmap.start) : NULL;

	if (mapping && builds_of_object(&t->builds, mapping->object))
		builds_announce_process(&t->builds, record->pid, process->space);
}

static void map_described(struct tracker *t)
{
	if (t->codes.described || !t->builds.program)
		return;

	void *slots = mmap(NULL, DESCRIBED_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
			   bpf_object__find_map_fd_by_name(t->builds.program, "described"), 0);

	t->codes.described = slots == MAP_FAILED ? NULL : slots;
}

void tracker_on_attachment(void *state, const struct process *process, struct attachment attachment)
{
	struct tracker *t = state;
	struct cursor c = cursor_of(attachment.data);

	if (attachment.type != ATTACHMENT_CODE || cursor_u64(&c) != t->language->attachment)
		return;

	const struct interpreter_build *build = builds_of_space(&t->builds, process->space).build;

	map_described(t);
	codes_add(&t->codes, (struct bytes){ c.pos, c.left }, process->pid,
		  build ? &build->config : NULL);
}

void tracker_read_sleeper(void *state, const struct thread *thread, struct attachments *out)
{
	struct tracker *t = state;
	const struct process *process = thread->process;
	struct process_interpreter found = builds_of_space(&t->builds, process->space);
	SCOPED(buffer_release) struct buffer descriptions = { 0 };

	if (!found.build || !builds_can_read(&t->builds, found.build))
		return;

	struct interpreter_config config = builds_config(found, process->space);
	struct frame_walk *w = process_walk_new(&config, process->pid, thread->tid);

	free(t->sleeper);
	t->sleeper = w;
	w->thread_pointer = process_thread_pointer(process->pid, thread->tid);
	if (!w->thread_pointer && !t->language->has_global_frames)
		return;
	t->language->walker->walk(w, &t->thread_hints, &descriptions);
	codes_add(&t->codes, buffer_bytes(&descriptions), process->pid, NULL);
	out->by_type[t->language->attachment] =
		(struct bytes){ &w->head, sizeof(w->head) + w->head.count * sizeof(*w->frames) };
	if (config.variable_count)
		out->by_type[ATTACHMENT_VARIABLES] =
			(struct bytes){ w->values, config.variable_count * sizeof(*w->values) };
}

/* Reads the sample's message into `head` and `t->frames`. False if it has none. */
static bool read_message(struct tracker *t, const struct runtime_sample *sample,
			 struct frames_head *head)
{
	struct cursor c = cursor_of(sample->attachments->by_type[t->language->attachment]);
	const void *sent = cursor_take(&c, 1, sizeof(*head));

	if (!sent)
		return false;
	memcpy(head, sent, sizeof(*head));
	sent = cursor_take(&c, head->count, sizeof(struct managed_frame));
	/* A hit that was dropped leaves its message behind. */
	if (!sent || (sample->is_hit && head->ip != sample->record->sample.ip))
		return false;
	memcpy(vec_at(&t->frames, head->count) - head->count, sent,
	       head->count * sizeof(struct managed_frame));
	return true;
}

/* Looks up every frame, since each one that is unknown must be asked for again. */
static bool find_codes(struct tracker *t, size_t count)
{
	bool has_all = true;

	map_described(t);
	t->frame_codes.count = 0;
	for (size_t i = 0; i < count; i++) {
		vec_push(&t->frame_codes, codes_find(&t->codes, t->frames.items[i].code));
		has_all &= vec_last(&t->frame_codes) != NULL;
	}
	return has_all;
}

/* Whether the frames that all threads share belong to the sampled one. */
static bool runs_interpreter(const struct runtime_sample *sample, const struct object *interpreter)
{
	for (size_t i = 0; i < sample->depth; i++)
		if (sample->frames[i].mapping && sample->frames[i].mapping->object == interpreter)
			return true;
	return sample->record->pid == sample->record->tid;
}

static void insert_frames(struct tracker *t, struct process_interpreter interpreter,
			  struct frames_head head, struct runtime_sample *sample)
{
	uint8_t *stack_end = &sample->context->stack_end;

	if (*stack_end == STACK_NOT_RECORDED)
		head.count = 1;
	else if (head.state == FRAMES_CUT)
		*stack_end = STACK_MANAGED_CUT;
	if (!head.stack_pointer) /* the recorder has walked these frames itself */
		head.stack_pointer = sample->frames[0].cfa;

	bool is_jit = merge_frames(
		&(struct merge_request){ .language = t->language,
					 .interpreter = interpreter,
					 .head = &head,
					 .managed = t->frames.items,
					 .native = sample->frames,
					 .depth = sample->depth,
					 .is_native_whole = *stack_end == STACK_COMPLETE },
		&t->callers);

	const struct mapping *outermost = sample->frames[sample->depth - 1].mapping;

	if (*stack_end == STACK_NO_UNWIND_INFO && t->language->has_jit && outermost &&
	    outermost->object->identity.kind == OBJECT_ANONYMOUS)
		*stack_end = STACK_MANAGED_JIT;
	/* Compiled code stores its position only when it makes a call. */
	if (is_jit && !head.is_in_builtin)
		t->frames.items[0].position = NO_POSITION;
	for (size_t i = head.count; i--;)
		vec_push(sample->inserted,
			 (struct inserted_frame){
				 .callers = t->callers.items[i],
				 .frame = codes_frame(&t->codes, &t->context.profile->tables,
						      t->frame_codes.items[i],
						      t->frames.items[i].position) });
}

void tracker_add_frames(void *state, struct runtime_sample *sample)
{
	struct tracker *t = state;
	struct process_interpreter interpreter = builds_of_space(&t->builds, sample->space);
	struct frames_head head = { .state = FRAMES_INVALID };
	struct bytes values = { 0 };

	if (!interpreter.build || !sample->depth || t->context.no_managed_frames)
		return;
	if (read_message(t, sample, &head)) {
		bool is_valid = head.state != FRAMES_INVALID && find_codes(t, head.count);

		notes_count(&t->notes, interpreter.build, sample,
			    !is_valid	 ? WALK_INVALID
			    : head.count ? WALK_FOUND
					 : WALK_EMPTY);
		if (head.state != FRAMES_INVALID)
			values = sample->attachments->by_type[ATTACHMENT_VARIABLES];
		if (is_valid && head.count &&
		    (!t->language->has_global_frames ||
		     runs_interpreter(sample, interpreter.build->object)))
			insert_frames(t, interpreter, head, sample);
	} else if (builds_can_read(&t->builds, interpreter.build)) {
		builds_remind(&t->builds, sample->record->pid, sample->space);
	} else {
		notes_count(&t->notes, interpreter.build, sample, WALK_IMPOSSIBLE);
	}

	enum labels_state labels =
		variables_read(&t->variables, values, head.state == FRAMES_WHOLE, sample->labels);

	sample->context->labels_state = MAX(sample->context->labels_state, (uint8_t)labels);
}

void tracker_flush(void *state, bool is_last)
{
	struct tracker *t = state;

	if (!is_last)
		return;
	notes_finish(&t->notes);
	if (t->notes.found || !t->notes.has_explained)
		variables_explain(&t->variables, t->notes.found, &t->context.objects->notifier);
}
