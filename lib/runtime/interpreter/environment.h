/*
 * What walk.h needs in order to be compiled into the recorder; environment.bpf.h explains each
 * name. A language's walker.c includes this, its own walk.h and then walker.h.
 */
#pragma once

#include "lib/arch/host.h"
#include "lib/process/memory.h"
#include "lib/runtime/interpreter/process_walk.h"

#define WALK_FUNCTION static
#define KEEP_BOUND(variable) ((void)0)
#define IS_ARM64 (HOST_MACHINE == EM_AARCH64)

enum {
	LARGEST_LINE_TABLE = 4 << 20,
	DESCRIPTIONS_SENT_AT = 0,
	KEEPS_SUMMARIES = false,
};

struct descriptions {
	__u64 size;
	__u8 bytes[sizeof(struct code_description) + 3 * LONGEST_NAME + 2 * LARGEST_LINE_TABLE + 8];
};

/* These stand for what BPF gets from its current task and its maps. Only one thread walks. */
static uint32_t walked_pid;
static struct descriptions *unsent;
static struct map *thread_hints;

static inline bool read_user(void *to, __u32 size, __u64 address)
{
	return !size || memory_read(walked_pid, address, to, size);
}

static inline __u64 user_register(__u32 offset UNUSED)
{
	return 0;
}

static inline struct descriptions *descriptions_of(const struct frame_walk *w UNUSED)
{
	return unsent;
}

static inline void keep_summary(const struct frame_walk *w UNUSED, __u64 key UNUSED)
{
}

static inline bool recall_summary(const struct frame_walk *w UNUSED, __u64 key UNUSED)
{
	return false;
}

static inline bool mark_described(__u64 id UNUSED)
{
	return true;
}

/* A thread pointer and its pthread_t are close together, and those of other threads a stack away.
 */
static inline uint64_t hint_key(const struct frame_walk *w, __u64 address)
{
	return hash_u64(address >> 14) + w->pid;
}

static inline __u64 *thread_cache(const struct frame_walk *w)
{
	static __u64 cached;

	cached = map_get(thread_hints, hint_key(w, w->thread_pointer));
	return &cached;
}

static inline void hint_thread(const struct frame_walk *w, __u64 owner, __u64 value)
{
	if (value)
		map_put(thread_hints, hint_key(w, owner), value);
}
