/*
 * A call's arguments are gone from the registers by the time that it has written its results
 * through them. This keeps them from its entry, and at its return sends what they point to.
 */
#include "lib/analysis/api/abi.h"
#include "lib/bpf/helpers.bpf.h"
#include "lib/probe/hit_abi.h"

const volatile struct api_settings settings;

OUTPUT_MAP(hit_output);
NEXT_PROGRAM_MAP(next_hit_program);

struct call_key {
	__u64 task, sp;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1 << 14);
	__type(key, struct call_key);
	__type(value, __u64[API_ARGUMENTS]);
} calls SEC(".maps");

SEC("uprobe")
int on_call(void *context)
{
	/* The verifier lets a pointer become a number only through memory. */
	__u64 registers = kernel_word((__u64)&context), probe = bpf_get_attach_cookie(context);
	struct call_key key = { bpf_get_current_pid_tgid(),
				kernel_word(registers + settings.sp_at) };
	struct {
		__u64 header;
		struct api_message message;
	} out = { .message.site_key = hit_site_key(probe, 0) };

	if (probe == settings.entry_probe) {
		for (int i = 0; i < API_REGISTERS; i++)
			out.message.arguments[i] =
				kernel_word(registers + settings.arguments_at[i]);
		key.sp += 8;
		read_user(out.message.arguments + API_REGISTERS,
			  8 * (API_ARGUMENTS - API_REGISTERS), key.sp);
		bpf_map_update_elem(&calls, &key, out.message.arguments, BPF_ANY);
		bpf_tail_call(context, &next_hit_program, 0);
		return 1;
	}

	const __u64 *arguments = bpf_map_lookup_elem(&calls, &key);

	for (int i = 0; arguments && i < API_ARGUMENTS; i++) {
		__u64 pointer = out.message.arguments[i] = arguments[i];

		if (pointer > PAGE && !read_user(&out.message.words[i], 8, pointer) &&
		    !read_user(&out.message.words[i], 4, pointer))
			out.message.arguments[i] = 0;
	}
	out.message.site_key = hit_site_key(probe, kernel_word(registers + settings.pc_at));
	send_attachment(context, &hit_output, ATTACHMENT_HIT, &out.header, sizeof(out.message));
	return 1;
}
