/*
 * Runs at the hits of probes that are thinned or have string arguments. It drops the hits that
 * thinning leaves out, before the kernel writes a record or copies a stack, and it sends the start
 * of a string that is too long for the kernel to fetch. It also keeps the labels of a
 * --set-label marker until the thread's next sample. See lib/probe/hit_program.h.
 */
#include "lib/bpf/helpers.bpf.h"
#include "lib/probe/hit_abi.h"

enum {
	/*
	 * Strings of less than this total length always fit the kernel's one-page buffer for a hit.
	 */
	LONG_TEXT = 2048
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 14);
	__type(key, __u32);
	__type(value, struct hit_site);
} sites SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, HIT_MAX_PROBES);
	__type(key, __u32);
	__type(value, struct strata);
} strata_by_probe SEC(".maps");

struct scratch {
	char text[LONG_TEXT]; /* only the length of what is copied here matters */
	__u64 is_busy;	      /* one hit can preempt another on the same CPU */
	__u64 header;
	struct hit_message message;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct scratch);
} scratches SEC(".maps");

OUTPUT_MAP(hit_output);
OUTPUT_MAP(sample_output);

struct labels_attachment {
	__u64 header;
	struct hit_labels labels;
};

/* A sample can interrupt a hit, so a hit fills the copy that is not current, and then switches. */
struct stored_labels {
	__u64 mm;    /* the mm_struct when they were set; exec changes it */
	__u64 state; /* bit 0 is the index of the current copy; UNSENT if it is yet to be sent */
	struct labels_attachment copies[2];
	char slack[HIT_LABEL_ROOM]; /* unused; without it the verifier cannot prove the bounds */
};

enum {
	UNSENT = 2
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct stored_labels);
} stored SEC(".maps");

NEXT_PROGRAM_MAP(next_program);
NEXT_PROGRAM_MAP(next_hit_program);

const volatile struct hit_settings settings;

/* Sets `*value`, and returns whether that was possible. */
static __always_inline bool read_location(__u64 regs, const struct hit_location *at, __u64 *value)
{
	__u32 size = at->size;

	if (!size || size > sizeof(*value))
		return false;
	*value = at->is_constant ? (__u64)at->base : kernel_word(regs + at->base);
	for (__u32 i = 0; i < HIT_MAX_DEREFS && i < at->derefs; i++) {
		const void *address = (const void *)(*value + at->offsets[i]);

		__u64 length = i + 1 == at->derefs ? size : sizeof(*value);

		barrier_var(length); /* older verifiers need to see this very register compared */
		if (!*value || length > sizeof(*value))
			return false;
		*value = 0;
		if (bpf_probe_read_user(value, length, address))
			return false;
	}

	__u32 unused_bits = 64 - 8 * size;
	*value = *value >> (at->shift & 63) << unused_bits;
	*value = at->is_signed ? (__u64)((__s64)*value >> unused_bits) : *value >> unused_bits;
	return true;
}

/* If the strings are too long for the kernel to fetch, sends their first bytes and returns true. */
static __always_inline bool send_prefixes(void *context, __u64 regs, const struct hit_site *site,
					  __u32 key, __u64 period)
{
	struct scratch *scratch = bpf_map_lookup_elem(&scratches, &(__u32){ 0 });
	__u64 pointers[HIT_MAX_STRINGS], length = 0;

	if (!scratch)
		return false;
#pragma unroll
	for (int i = 0; i < HIT_MAX_STRINGS; i++) {
		if (!read_location(regs, &site->strings[i], &pointers[i]))
			pointers[i] = 0;

		long size = pointers[i] ? bpf_probe_read_user_str(scratch->text, LONG_TEXT,
								  (const void *)pointers[i])
					: 0;
		length += size > 0 ? size : 0;
	}
	if (length < LONG_TEXT || __sync_lock_test_and_set(&scratch->is_busy, 1))
		return false;

	scratch->message.key = key;
	scratch->message.period = period;
	/* A read that fails leaves zeros, which is an empty string. */
#pragma unroll
	for (int i = 0; i < HIT_MAX_STRINGS; i++) {
		scratch->message.prefixes[i][0] = 0;
		if (pointers[i])
			bpf_probe_read_user_str(scratch->message.prefixes[i], HIT_PREFIX_SIZE + 1,
						(const void *)pointers[i]);
	}
	send_attachment(context, &hit_output, ATTACHMENT_HIT, &scratch->header,
			sizeof(scratch->message));
	scratch->is_busy = 0;
	return true;
}

static __always_inline __u64 current_mm(void)
{
	return kernel_word(bpf_get_current_task() + settings.mm_at);
}

/* Sends the stored labels if they are new. If the ring is full, a later sample retries. */
static __always_inline void send_labels(void *context, void *map, struct stored_labels *labels)
{
	__u64 state = labels->state;
	struct labels_attachment *current = state & 1 ? &labels->copies[1] : &labels->copies[0];
	__u64 size = current->labels.text_size;

	if (!(state & UNSENT) || labels->mm != current_mm() || size > sizeof(current->labels.text))
		return;
	if (send_attachment(context, map, ATTACHMENT_STORED_LABELS, &current->header,
			    __builtin_offsetof(struct hit_labels, text) + size))
		labels->state = state & 1;
}

/* False if a value is unreadable or long, or its page is not in memory. */
static __always_inline bool store_labels(__u64 regs, const struct hit_site *site, __u32 key,
					 struct stored_labels *labels)
{
	__u64 index = !(labels->state & 1), used = 0, value;
	struct hit_labels *next = index ? &labels->copies[1].labels : &labels->copies[0].labels;

#pragma unroll
	for (int i = 0; i < HIT_MAX_LABELS; i++) {
		if (i == site->label_count)
			break;
		if (!read_location(regs, &site->labels[i], &value))
			return false;
		next->values[i] = value;
		if (!value || !(site->text_labels >> i & 1))
			continue;

		used &= HIT_LABEL_ROOM - 1;
		long room = HIT_LABEL_ROOM - used;
		long size = bpf_probe_read_user_str(next->text + used, room, (const void *)value);

		if (size <= 0 || size >= room)
			return false;
		used += size;
		barrier_var(used);
	}
	next->key = key;
	next->text_size = used;
	*(volatile __u64 *)&labels->mm = current_mm();
	*(volatile __u64 *)&labels->state = index | UNSENT;
	return true;
}

/* It runs before each sample, ahead of the program in stacks.bpf.c. */
SEC("perf_event")
int send_stored_labels(void *context)
{
	struct stored_labels *labels =
		bpf_task_storage_get(&stored, bpf_get_current_task_btf(), NULL, 0);

	if (labels)
		send_labels(context, &sample_output, labels);
	bpf_tail_call(context, &next_program, 0);
	return 1;
}

SEC("uprobe")
int read_arguments(void *context)
{
	/*
	 * The verifier allows no variable offset from the context pointer, so turn the pointer into
	 * a scalar by reading it back from the stack.
	 */
	__u64 regs = kernel_word((__u64)&context);
	__u32 probe = bpf_get_attach_cookie(context),
	      key = hit_site_key(probe, kernel_word(regs + settings.pc_at));
	const struct hit_site *site = bpf_map_lookup_elem(&sites, &key);
	__u64 weight = 1, period = 0;

	if (!site)
		return 1;

	struct stored_labels *labels =
		site->labelling ? bpf_task_storage_get(&stored, bpf_get_current_task_btf(), NULL,
						       BPF_LOCAL_STORAGE_GET_F_CREATE)
				: NULL;
	if (labels && site->labelling == HIT_STORES_LABELS && store_labels(regs, site, key, labels))
		return 0;
	/* This hit will be recorded. Send the stored labels first, as they apply until then. */
	if (labels) {
		send_labels(context, &hit_output, labels);
		labels->state &= 1;
	}
	if (site->rate.interval) {
		struct strata *strata = bpf_map_lookup_elem(&strata_by_probe, &probe);

		/* A weight that is unreadable or negative is kept, so that prof can warn of it. */
		if (strata &&
		    (!site->rate.is_weighted ||
		     (read_location(regs, &site->weight, &weight) && (__s64)weight >= 0))) {
			period = strata_take(strata, &site->rate, weight, bpf_ktime_get_ns());
			if (!period)
				return 0;
		}
	}
	if (!send_prefixes(context, regs, site, key, period) && (period || site->always_sends))
		send_attachment(context, &hit_output, ATTACHMENT_HIT, (__u64[]){ 0, key, period },
				__builtin_offsetof(struct hit_message, prefixes));
	if (site->makes_samples)
		bpf_tail_call(context, &next_hit_program, 0);
	return 1;
}
