#include "lib/runtime/vm/thread_names.h"

#include "lib/base/text.h"
#include "lib/process/procfs.h"

/* A thread can be renamed without a change to its first 15 bytes. */
#define REFRESH_NS NS_PER_S
#define RETRY_NS (50 * NS_PER_MS)

enum {
	MAX_NAMES = 1 << 16
};

struct thread_entry {
	char *name; /* or NULL */
	uint64_t read_ns;
	unsigned int failures;
};

void thread_names_release(struct thread_names *names)
{
	map_for(slot, &names->by_tid) {
		free(((struct thread_entry *)slot->pointer)->name);
		free(slot->pointer);
	}
	map_release(&names->by_tid);
}

const char *thread_names_get(struct thread_names *names, const struct vm_engine *engine,
			     struct vm *vm, const struct thread *thread)
{
	struct thread_entry *entry = map_get_pointer(&names->by_tid, thread->tid);

	if (!entry) {
		if (names->by_tid.count >= MAX_NAMES)
			thread_names_release(names);
		entry = xcalloc(1, sizeof(*entry));
		map_put_pointer(&names->by_tid, thread->tid, entry);
	}
	if (entry->name && !text_starts_with(entry->name, thread->comm)) {
		free(entry->name);
		*entry = (struct thread_entry){ 0 };
	}

	uint64_t wait_ns = entry->name ? REFRESH_NS : RETRY_NS << MIN(entry->failures, 8);

	if (!entry->read_ns || vm->sample_ns >= entry->read_ns + wait_ns) {
		SCOPED(buffer_release) struct buffer name = { 0 };

		entry->read_ns = vm->sample_ns;
		if (engine->name_thread(vm, procfs_inner_tid(vm->pid, thread->tid), &name) &&
		    text_starts_with(buffer_text(&name), thread->comm)) {
			free(entry->name);
			entry->name = xstrdup(buffer_text(&name));
		} else {
			entry->failures++;
		}
	}
	return entry->name;
}
