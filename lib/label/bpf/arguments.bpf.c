/*
 * Runs at the hits of probes that are thinned or have string arguments. It drops the hits that
 * thinning leaves out, before the kernel writes a record or copies a stack, and it sends the start
 * of a string that is too long for the kernel to fetch. See lib/event/hit_program.h.
 */
#include "lib/event/hit_abi.h"

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

char licence[] SEC("license") = "Dual MIT/GPL";

enum {
	/* Strings of less than this in all surely fit the page that the kernel has for a hit. */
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
	struct hit_message message;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct scratch);
} scratches SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, 4);
	__uint(value_size, 4);
} output SEC(".maps");

/* The offset of the program counter in struct pt_regs. */
const volatile __u32 pc_at;

static __always_inline __u64 read_register(const void *regs, __u64 offset)
{
	__u64 address = 0, word = 0;

	/* The verifier allows no variable offset from the context, so make a number of its address.
	 */
	bpf_probe_read_kernel(&address, sizeof(address), &regs);
	bpf_probe_read_kernel(&word, sizeof(word), (const void *)(address + offset));
	return word;
}

/* Sets `*value`, and returns whether that was possible. */
static __always_inline bool read_location(const void *regs, const struct hit_location *at,
					  __u64 *value)
{
	__u32 size = at->size;

	if (!size || size > sizeof(*value))
		return false;
	*value = at->is_constant ? (__u64)at->base : read_register(regs, at->base);
	for (__u32 i = 0; i < HIT_MAX_DEREFS && i < at->derefs; i++) {
		const void *address = (const void *)(*value + at->offsets[i]);

		if (!*value)
			return false;
		*value = 0;
		if (bpf_probe_read_user(value, i + 1 == at->derefs ? size : sizeof(*value),
					address))
			return false;
	}

	__u32 unused_bits = 64 - 8 * size;
	*value = *value >> (at->shift & 63) << unused_bits;
	*value = at->is_signed ? (__u64)((__s64)*value >> unused_bits) : *value >> unused_bits;
	return true;
}

/* Returns whether the strings are long, and it has sent their starts. */
static __always_inline bool send_prefixes(void *regs, const struct hit_site *site, __u32 key,
					  __u64 period)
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
	bpf_perf_event_output(regs, &output, BPF_F_CURRENT_CPU, &scratch->message,
			      sizeof(scratch->message));
	scratch->is_busy = 0;
	return true;
}

SEC("uprobe")
int read_arguments(void *regs)
{
	__u32 probe = bpf_get_attach_cookie(regs),
	      key = hit_site_key(probe, read_register(regs, pc_at));
	const struct hit_site *site = bpf_map_lookup_elem(&sites, &key);
	__u64 weight = 1, period = 0;

	if (!site)
		return 1;
	if (site->rate.step) {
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
	if (!send_prefixes(regs, site, key, period) && (period || site->always_sends))
		bpf_perf_event_output(regs, &output, BPF_F_CURRENT_CPU, (__u64[]){ key, period },
				      __builtin_offsetof(struct hit_message, prefixes));
	return 1;
}
