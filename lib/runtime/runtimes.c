#include "lib/runtime/runtimes.h"

#include "lib/runtime/go/unwind.h"
#include "lib/runtime/jit/tracker.h"
#include "lib/runtime/jvm/jvm.h"
#include "lib/runtime/php/php.h"
#include "lib/runtime/python/python.h"
#include "lib/runtime/ruby/ruby.h"
#include "lib/runtime/v8/v8.h"

/* Add a new runtime here. If several could name a frame or step out of it, the first one does. */
static const struct runtime_ops *const table[] = {
	&go_runtime,	 &jvm_runtime,	&v8_runtime,  &jit_runtime,
	&python_runtime, &ruby_runtime, &php_runtime,
};

#define RUNTIMES ARRAY_SIZE(table)

struct runtimes {
	void *states[RUNTIMES];
	bool is_in_stack[RUNTIMES]; /* its begin_stack() returned true for the current sample */
	struct map vm_status;
};

struct runtimes *runtimes_new(const struct runtime_context *context)
{
	struct runtimes *r = xcalloc(1, sizeof(*r));
	struct runtime_context shared = *context;

	shared.vm_status = &r->vm_status;
	for (size_t i = 0; i < RUNTIMES; i++)
		if (table[i]->create)
			r->states[i] = table[i]->create(&shared);
	return r;
}

void runtimes_free(struct runtimes *r)
{
	if (!r)
		return;
	for (size_t i = 0; i < RUNTIMES; i++)
		if (table[i]->free)
			table[i]->free(r->states[i]);
	map_release(&r->vm_status);
	free(r);
}

struct unwinder *runtimes_new_unwinder(struct runtimes *r, enum unwinder_kind kind)
{
	struct unwinder *unwinder = unwinder_new(kind);

	for (size_t i = 0; i < RUNTIMES; i++)
		if (table[i]->unwind)
			unwinder_add_extension(unwinder, table[i]->unwind, r->states[i]);
	return unwinder;
}

bool runtimes_expect_file(struct runtimes *r, struct object *object)
{
	bool wants_process = false;

	for (size_t i = 0; i < RUNTIMES; i++)
		wants_process |=
			table[i]->expect_file && table[i]->expect_file(r->states[i], object);
	return wants_process;
}

void runtimes_expect_process(struct runtimes *r, uint32_t pid, const struct address_space *space)
{
	for (size_t i = 0; i < RUNTIMES; i++)
		if (table[i]->expect_process)
			table[i]->expect_process(r->states[i], pid, space);
}

void runtimes_on_attachment(struct runtimes *r, const struct process *process,
			    struct attachment attachment)
{
	for (size_t i = 0; i < RUNTIMES; i++)
		if (table[i]->on_attachment)
			table[i]->on_attachment(r->states[i], process, attachment);
}

void runtimes_read_sleeper(struct runtimes *r, const struct thread *thread, struct attachments *out)
{
	for (size_t i = 0; i < RUNTIMES; i++)
		if (table[i]->read_sleeper)
			table[i]->read_sleeper(r->states[i], thread, out);
}

void runtimes_add_frames(struct runtimes *r, struct runtime_sample *sample)
{
	inserted_frames *all = sample->inserted;

	for (size_t i = 0; i < RUNTIMES; i++)
		if (table[i]->add_frames)
			table[i]->add_frames(r->states[i], sample);
	/* Each runtime's frames are in order, and seldom has more than one added any. */
	for (size_t i = 1; i < all->count; i++) {
		struct inserted_frame frame = all->items[i];
		size_t at = i;

		for (; at && all->items[at - 1].callers > frame.callers; at--)
			all->items[at] = all->items[at - 1];
		all->items[at] = frame;
	}
}

void runtimes_on_record(struct runtimes *r, struct machine *machine, const struct record *record)
{
	for (size_t i = 0; i < RUNTIMES; i++)
		if (table[i]->on_record)
			table[i]->on_record(r->states[i], machine, record);
}

void runtimes_before_unwind(struct runtimes *r, const struct address_space *space, uint32_t pid,
			    struct user_state *user)
{
	for (size_t i = 0; i < RUNTIMES; i++)
		if (table[i]->before_unwind)
			table[i]->before_unwind(r->states[i], space, pid, user);
}

const char *runtimes_name_thread(struct runtimes *r, const struct thread *thread, uint64_t time_ns)
{
	const char *name = NULL;

	for (size_t i = 0; !name && i < RUNTIMES; i++)
		if (table[i]->name_thread)
			name = table[i]->name_thread(r->states[i], thread, time_ns);
	return name ?: thread->comm;
}

void runtimes_begin_stack(struct runtimes *r, const struct record *sample)
{
	for (size_t i = 0; i < RUNTIMES; i++)
		r->is_in_stack[i] =
			table[i]->begin_stack && table[i]->begin_stack(r->states[i], sample);
}

uint32_t runtimes_name_frame(struct runtimes *r, uint64_t runtime_addr)
{
	uint32_t frame = 0;

	for (size_t i = 0; !frame && i < RUNTIMES; i++)
		if (r->is_in_stack[i] && table[i]->name_frame)
			frame = table[i]->name_frame(r->states[i], runtime_addr);
	return frame;
}

void runtimes_end_stack(struct runtimes *r, uint32_t stack)
{
	for (size_t i = 0; i < RUNTIMES; i++) {
		if (r->is_in_stack[i] && table[i]->end_stack)
			table[i]->end_stack(r->states[i], stack);
		r->is_in_stack[i] = false;
	}
}

void runtimes_flush(struct runtimes *r, bool is_last)
{
	for (size_t i = 0; i < RUNTIMES; i++)
		if (table[i]->flush)
			table[i]->flush(r->states[i], is_last);
}

uint64_t runtimes_wanted_delay_ns(struct runtimes *r)
{
	uint64_t delay_ns = UINT64_MAX;

	for (size_t i = 0; i < RUNTIMES; i++) {
		uint64_t wanted_ns = table[i]->wanted_delay_ns
					     ? table[i]->wanted_delay_ns(r->states[i])
					     : UINT64_MAX;

		delay_ns = MIN(delay_ns, wanted_ns);
	}
	return delay_ns;
}
