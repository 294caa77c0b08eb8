/*
 * What the readers of HotSpot and V8 share. These virtual machines keep their frames on the native
 * stack, which each sample has a copy of. What a frame means is read from the live process with
 * process_vm_readv(), some tens of milliseconds after the sample.
 *
 * By then the code or the method at an address may have been freed, and another put there. So each
 * cached object has a sighting: the first and last times at which it was seen at its address.
 *
 * - A sample between those times is certain to refer to it, and needs no read.
 * - For a later sample, the object is read again and compared.
 * - For an earlier sample, it is used unless the process has lately been seen to replace an object
 *   in less than four times that time. The frame then has no name.
 *
 * A process that makes or replaces objects also has its samples handled with less delay.
 */
#pragma once

#include "lib/base/units.h"
#include "lib/profile/tables.h"
#include "lib/unwind/extension.h"

/* A managed function, or with no `file` a kind of generated code, such as "Interpreter". */
struct vm_function {
	const char *name, *file;
	uint32_t first_line;

	/* Its id and that of its latest frame in the profile's tables, kept by tracker.c. */
	uint32_t generation, id, frame;
};

struct vm_frame {
	struct vm_function *function; /* NULL if it could not be read */
	uint32_t line;
	bool is_inlined;
};

/* A frame of the current sample, and the position of its native frame, counted from the leaf. */
struct vm_sample_frame {
	struct vm_frame frame;
	size_t depth;
};

/* One process that runs a virtual machine. */
struct vm {
	uint32_t pid;
	struct object *object; /* the file that holds the virtual machine */
	uint64_t bias;
	const void *build; /* what the engine's inspect() found in that file */
	void *state;	   /* the engine's own, from its attach() */
	int error;	   /* ESRCH once the process has exited, or EPERM; else 0 */

	uint64_t sample_ns;
	uint64_t discovery_until_ns; /* until then, new objects are expected */
	/* The least time between an object's use and its being found gone, and when that lapses. */
	uint64_t turnover_ns, turnover_until_ns;
	VEC(struct vm_sample_frame) frames; /* leaf first */

	VEC(void *) allocations;
	size_t allocated;
};

struct vm_engine {
	enum module_kind kind;
	const char *unread_name;  /* what views show for a frame that could not be read */
	const char *map_flags[2]; /* a process that has one of these writes a perf map or jitdump */

	/*
	 * Returns false if the file is not this engine's. Otherwise sets either `*build`, which is
	 * for free(), or `*problem`, to a constant that completes "prof cannot read FILE, as ".
	 */
	bool (*inspect)(struct object *object, void **build, const char **problem);

	/*
	 * Sets `vm->state`, or returns a problem as above. It does neither if the process has yet
	 * to start its virtual machine, and is then called again.
	 */
	const char *(*attach)(struct vm *vm);

	/* Frees what `vm->state` holds apart from vm_alloc()'s memory. */
	void (*detach)(struct vm *vm);

	/* Steps out of a frame in anonymous memory, and calls vm_add_frame() for what it ran. */
	enum step_result (*step)(struct vm *vm, struct walk *walk);

	/* Adds the frames of compiled code at a sampled address, when there is no stack copy. */
	void (*add_leaf)(struct vm *vm, const struct mapping *mapping, uint64_t pc);

	/* The whole name of a thread, given its id in its own pid namespace. May be NULL. */
	bool (*name_thread)(struct vm *vm, uint32_t tid, struct buffer *out);
};

/* On failure, `out` is zeroed. */
bool vm_read(struct vm *vm, uint64_t addr, void *out, size_t size);

/* Reads up to the first page that is not mapped, and returns the number of bytes read. */
size_t vm_read_some(struct vm *vm, uint64_t addr, void *out, size_t size);

/* An unsigned integer of 1 to 8 bytes, or 0 if it cannot be read. */
uint64_t vm_uint(struct vm *vm, uint64_t addr, size_t size);

static inline uint64_t vm_word(struct vm *vm, uint64_t addr)
{
	return vm_uint(vm, addr, sizeof(uint64_t));
}

/* An integer in a copy of a struct, or 0 if it is not inside the copy. */
static inline uint64_t copy_uint(struct bytes copy, uint64_t offset, size_t size)
{
	struct cursor c = cursor_of(copy);

	cursor_take(&c, offset, 1);
	return cursor_uint(&c, size);
}

/* Zeroed memory. All of it is freed at once, between two samples, after the engine's detach(). */
void *vm_alloc(struct vm *vm, size_t size) __attribute__((returns_nonnull));
void vm_free_all(struct vm *vm);

/* These two use vm_alloc(). A copy is empty if it cannot be read or is implausibly large. */
struct bytes vm_copy(struct vm *vm, uint64_t addr, uint64_t size);
const char *vm_keep_text(struct vm *vm, struct buffer *text);

/* Reports a frame. Those of one native frame come innermost first, and its own name last. */
static inline void vm_add_frame(struct vm *vm, size_t depth, struct vm_frame frame)
{
	vec_push(&vm->frames, (struct vm_sample_frame){ frame, depth });
}

struct sighting {
	uint64_t first_ns, last_ns;
};

static inline struct sighting sighting_now(void)
{
	uint64_t now_ns = clock_now_ns();

	return (struct sighting){ now_ns, now_ns };
}

/* Call it for each object that is seen for the first time. */
void vm_note_discovery(struct vm *vm);

/* Call it when an object that was at its address at `alive_ns` is found to be gone. */
void vm_note_death(struct vm *vm, uint64_t alive_ns);

/* Whether the object must be read again. After an exit, what is cached is all there is. */
bool vm_must_check(const struct vm *vm, struct sighting seen);

/*
 * As vm_must_check(), when the frame also has the same pointer to a second object as at the last
 * check. Both would have had to be replaced, so an old object is read far less often.
 */
bool vm_must_check_pair(const struct vm *vm, struct sighting seen);

/* Whether the object can be taken to have been at its address at the time of the sample. */
bool vm_may_trust(const struct vm *vm, struct sighting seen);

/* How soon after they are taken the process's samples should be handled, or UINT64_MAX. */
uint64_t vm_wanted_delay_ns(const struct vm *vm, uint64_t now_ns);
