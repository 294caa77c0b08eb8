#include "lib/profile/stack_end.h"

static const struct {
	const char *name;
	const char *advice;
} ends[STACK_END_COUNT] = {
	[STACK_COMPLETE] = { "complete", "reach their thread's outermost frame" },
	[STACK_NOT_RECORDED] = { "not_recorded",
				 "were not asked for; record without --call-graph none" },
	[STACK_CUT] = { "cut",
			"are cut, being deeper than the stack copy (64 KB without BPF: see 'prof doctor' and --call-graph); their inner frames are right" },
	[STACK_CUT_AT_GAP] = { "cut_at_gap",
			       "are cut at a stack page that the program has not touched, as under a large unused array; their inner frames are right" },
	[STACK_OFF_STACK] = { "off_stack",
			      "go on in memory that was not copied, as from an alternate signal stack, or from C to the Go that called it; their inner frames are right" },
	[STACK_NO_UNWIND_INFO] = { "no_unwind_info",
				   "stop in code without unwind tables or frame pointers; install its debug file, or build it with -fasynchronous-unwind-tables" },
	[STACK_NO_FILE] = { "no_file",
			    "stop in a file that is missing or has changed; keep the binaries in place until prof has read them" },
	[STACK_UNMAPPED] = { "unmapped", "stop at an address that is in no known mapping" },
	[STACK_BAD_FRAME] = { "bad_frame", "stop at a frame whose unwind rules are wrong" },
	[STACK_FRAME_POINTER] = { "frame_pointer",
				  "stop where the chain of frame pointers does; record without --call-graph fp" },
	[STACK_NO_USER_STACK] = { "no_user_stack",
				  "have kernel frames only, as their thread was in exec or exit" },
	[STACK_DROPPED] = { "dropped",
			    "were left out so that no sample was lost; lower the rate, or raise -m" },
	[STACK_UNSUPPORTED] = { "unsupported",
				"belong to a 32-bit process or another architecture, which prof cannot unwind; try --call-graph fp" },
	[STACK_SKIPS_FRAMES] = { "skips_frames",
				 "reach their root but may lack frames on the way, in JIT or other code that keeps no frame pointer, or where Go changed stacks; have the compiler keep frame pointers, or for Go record as root" },
	[STACK_RED_ZONE] = { "red_zone",
			     "stop in assembly whose unwind rules read the red zone below the stack pointer, which the kernel does not copy; record as root, with no size in --call-graph" },
	[STACK_TOO_DEEP] = { "too_deep",
			     "are cut at the limit of 65,536 frames, or with --call-graph fp at kernel.perf_event_max_stack; their inner frames are right" },
};

const char *stack_end_name(enum stack_end end)
{
	return ends[end].name;
}

const char *stack_end_advice(enum stack_end end)
{
	return ends[end].advice;
}
