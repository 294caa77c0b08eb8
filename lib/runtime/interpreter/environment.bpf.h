/* What walk.h needs in order to be compiled as BPF. environment.h is the recorder's version. */
#pragma once

#include "lib/bpf/task.bpf.h"
#include "lib/runtime/interpreter/walk_state.h"

#define WALK_FUNCTION __noinline

/* Stops clang from testing a copy of the variable, from which the verifier would learn no bound. */
#define KEEP_BOUND(variable) barrier_var(variable)

enum {
	LARGEST_LINE_TABLE = 8 << 10,
	DESCRIPTIONS_SENT_AT = 10 << 10,
	CACHED_THREADS = 4096,
	KEEPS_SUMMARIES = true,
	KEPT_SUMMARIES = 8192,
	STAMP_LIFETIME_NS = 16000000,
};

struct descriptions {
	__u64 size;
	__u64 header, language;
	__u8 bytes[DESCRIPTIONS_SENT_AT + sizeof(struct code_description) + 3 * LONGEST_NAME +
		   2 * LARGEST_LINE_TABLE + 8];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 2);
	__type(key, __u32);
	__type(value, struct descriptions);
} unsent SEC(".maps");

/* The ids that the recorder has been told of. It clears a slot to have that code described again.
 */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, DESCRIBED_SLOTS);
	__type(key, __u32);
	__type(value, __u64);
} described SEC(".maps");

struct cached_thread {
	__u64 tid, state;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, CACHED_THREADS);
	__type(key, __u32);
	__type(value, struct cached_thread);
} cached_threads SEC(".maps");

/* CPUs write these without a lock, so `check` covers the key and all the rest. */
struct kept_summary {
	struct code_summary code;
	__u64 kept_ns, check;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, KEPT_SUMMARIES);
	__type(key, __u32);
	__type(value, struct kept_summary);
} kept_summaries SEC(".maps");

static __always_inline __u64 check_of(const struct code_summary *code, __u64 kept_ns, __u64 key)
{
	__u64 sizes = (__u64)code->size << 32 | code->first_position << 16 | code->is_trampoline;

	key = hash_step(hash_step(hash_step(key, code->address), code->owner), kept_ns);
	return hash_step(
		hash_step(hash_step(hash_step(key, code->id), code->name_hash), code->start),
		sizes);
}

__noinline int keep_summary(struct frame_walk *w, __u64 key)
{
	struct kept_summary *kept =
		bpf_map_lookup_elem(&kept_summaries, &(__u32){ key % KEPT_SUMMARIES });

	if (w && kept)
		*kept = (struct kept_summary){ w->code, w->start_ns,
					       check_of(&w->code, w->start_ns, key) };
	return 0;
}

/* Sets `w->code` from a recent walk. False if there is none, or the recorder has lost that code. */
__noinline int recall_summary(struct frame_walk *w, __u64 key)
{
	const struct kept_summary *kept =
		bpf_map_lookup_elem(&kept_summaries, &(__u32){ key % KEPT_SUMMARIES });

	if (!w || !kept)
		return false;

	__u64 kept_ns = kept->kept_ns;

	w->code = kept->code;
	barrier();

	const __u64 *told =
		bpf_map_lookup_elem(&described, &(__u32){ w->code.id % DESCRIBED_SLOTS });

	return w->start_ns - kept_ns < STAMP_LIFETIME_NS && told && *told == w->code.id &&
	       kept->check == check_of(&w->code, kept_ns, key);
}

static __always_inline struct descriptions *descriptions_of(const struct frame_walk *w)
{
	return bpf_map_lookup_elem(&unsent, &(__u32){ w->slot });
}

/* Returns whether the id is new. */
static __always_inline bool mark_described(__u64 id)
{
	__u64 *slot = bpf_map_lookup_elem(&described, &(__u32){ id % DESCRIBED_SLOTS });

	if (!slot || *slot == id)
		return false;
	*slot = id;
	return true;
}

/* Where a walker may keep one address for the thread between walks. It starts as 0. May be NULL. */
static __always_inline __u64 *thread_cache(const struct frame_walk *w)
{
	struct cached_thread *slot =
		bpf_map_lookup_elem(&cached_threads, &(__u32){ w->tid % CACHED_THREADS });

	if (slot && slot->tid != w->tid)
		*slot = (struct cached_thread){ w->tid, 0 };
	return slot ? &slot->state : NULL;
}

/* Offers a value for the cache of another thread, whose pthread_t is `owner`. */
static __always_inline void hint_thread(const struct frame_walk *w __attribute__((unused)),
					__u64 owner __attribute__((unused)),
					__u64 value __attribute__((unused)))
{
}
