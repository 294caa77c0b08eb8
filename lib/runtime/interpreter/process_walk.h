/* Runs a frame walker in the recorder, on the memory of a live process. That needs ptrace rights.
 */
#pragma once

#include "lib/base/buffer.h"
#include "lib/base/map.h"
#include "lib/runtime/interpreter/walk_state.h"

/* A language's walker as compiled for the recorder: see environment.h. */
struct walker {
	/*
	 * Walks the thread's frames, and appends a description of each code to `descriptions`. Keep
	 * `hints` between calls, so that an interpreter's list of threads is not searched again for
	 * each thread.
	 */
	void (*walk)(struct frame_walk *w, struct map *hints, struct buffer *descriptions);
	/* Appends the description of one code. False if it is not valid. */
	bool (*describe)(struct frame_walk *w, uint64_t address, uint64_t owner,
			 struct buffer *descriptions);
};

/* A walk of one thread, for free(). Its `config` has run-time addresses. */
struct frame_walk *process_walk_new(const struct interpreter_config *config, uint32_t pid,
				    uint32_t tid);

/*
 * A thread's TLS pointer, from the robust futex list that glibc registers. On arm64 it is only an
 * address in the thread's struct pthread. 0 if it is not known.
 */
uint64_t process_thread_pointer(uint32_t pid, uint32_t tid);
