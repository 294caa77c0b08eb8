#include "lib/label/threads.h"

#include "lib/base/units.h"

/*
 * A sample always follows its message unless the kernel reports a loss. But a hit may be dropped by
 * a filter or by thinning, and then only the message's age shows that it is not for the next hit.
 */
#define LONGEST_WAIT_FOR_HIT_NS NS_PER_MS

void thread_labels_init(struct thread_labels *t, struct programs *programs,
			variable_labels *variables, bool lacks_chains, struct notifier notifier)
{
	*t = (struct thread_labels){ .registry = { .programs = programs,
						   .variables = variables,
						   .notifier = notifier,
						   .lacks_chains = lacks_chains } };
}

void thread_labels_release(struct thread_labels *t)
{
	registry_release(&t->registry);

	string_vec_release(&t->texts);
}

bool thread_labels_expect_file(struct thread_labels *t, struct object *object)
{
	if (!registry_has_providers(&t->registry, object))
		return false;
	registry_announce_program(&t->registry, object);
	return t->registry.program;
}

void thread_labels_expect_process(struct thread_labels *t, uint32_t pid,
				  const struct address_space *space)
{
	registry_process(&t->registry, pid, space);
	/* The process's mmap records will register it again, in time order. */
	registry_forget(&t->registry, pid);
}

void thread_labels_apply(struct thread_labels *t, struct machine *machine,
			 const struct record *record)
{
	const struct process *process = map_get_pointer(&machine->processes, record->pid);

	if ((record->kind == RECORD_COMM && record->comm.exec) ||
	    (record->kind == RECORD_FORK && record->pid == record->tid) ||
	    (record->kind == RECORD_EXIT && (!process || !process->living)))
		registry_forget(&t->registry, record->pid);

	if (record->kind != RECORD_MMAP || !record->mmap.executable)
		return;

	const struct address_space *space =
		machine_thread(machine, record->pid, record->tid)->process->space;
	const struct mapping *mapping = space_find(space, record->mmap.start);

	if (!mapping || (!registry_has_providers(&t->registry, mapping->object) &&
			 !map_get(&t->registry.processes, record->pid)))
		return;
	registry_announce_program(&t->registry, mapping->object);
	registry_process(&t->registry, record->pid, space);
}

/* Returns the sample's label message, or nothing if it is missing or belongs to another hit. */
static struct bytes message_of(const struct record *record, const struct attachments *attachments,
			       const struct event *event)
{
	struct bytes message = attachments->by_type[ATTACHMENT_LABELS], none = { "", 0 };

	if (message.size < sizeof(struct message_head))
		return none;
	if (!event_has_hits(event))
		return message;

	bool drops_hits = event->filter || event->sampling.period != 1 || event->has_own_program;

	if (load_u64(message.data) != record->sample.ip ||
	    (drops_hits && record->time_ns - attachments->time_ns > LONGEST_WAIT_FOR_HIT_NS))
		return none;
	return message;
}

enum labels_state thread_labels_read(struct thread_labels *t, const struct thread *thread,
				     const struct record *record,
				     const struct attachments *attachments,
				     const struct event *event, field_list *out)
{
	const struct address_space *space = thread->process->space;
	struct bytes message = message_of(record, attachments, event);
	/* A thread has no labels while it is in exec or exiting. */
	bool is_idle = record->sample.in_kernel && (thread->in_exec || thread->exited);
	struct labelled_process *process =
		is_idle ? NULL : registry_process(&t->registry, record->pid, space);

	if (!process)
		return LABELS_COMPLETE;

	struct label_reading reading = { .space = space,
					 .pid = record->pid,
					 .otel = &process->otel,
					 .labels = out,
					 .texts = &t->texts };
	struct cursor items;

	string_vec_release(&t->texts);

	reading.is_cut = message_is_full(message);
	vec_for(instance, &process->instances) {
		const struct label_provider *provider =
			&t->registry.providers.items[instance->provider];

		if (message_find(message, instance->label_var.id, &items)) {
			message_decode(&reading, provider, items);
		} else if (!message_is_full(message)) {
			reading.is_unread |= !provider->is_stacks_only;
			registry_remind(&t->registry, record->pid, process);
		}
	}
	vec_for(label, &process->otel.resource)
		vec_push(out, *label);
	return reading.is_unread ? LABELS_UNREAD : reading.is_cut ? LABELS_CUT : LABELS_COMPLETE;
}

void thread_labels_finish(struct thread_labels *t)
{
	vec_for(variable, t->registry.variables)
		if (!variable->was_found && !variable->function)
			notify(&t->registry.notifier,
			       "no variable '%s' was found%s%s; check its name with nm, and for a stripped file install its debug symbols",
			       variable->symbol, variable->file ? " in " : "",
			       variable->file ?: "");
}
