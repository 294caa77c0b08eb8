#include "lib/profile/stack_end.h"

static const struct {
	const char *name;
	const char *advice;
} ends[STACK_END_COUNT] = {
	[STACK_COMPLETE] = { "complete", "reach their thread's outermost frame" },
	[STACK_NOT_RECORDED] = { "not_recorded",
				 "were not recorded; record without --call-graph none" },
	[STACK_CUT] = { "cut",
			"are cut because they are deeper than the stack copy; their inner frames are correct; the copy is at most 64 KB without BPF, so see 'prof doctor' and --call-graph" },
	[STACK_CUT_AT_GAP] = { "cut_at_gap",
			       "are cut at a stack page that the program never touched, such as one in a large unused array, where the kernel stops copying; their inner frames are correct" },
	[STACK_OFF_STACK] = { "off_stack",
			      "lack their outer frames, which are on another stack that was not copied (as when a signal handler runs on an alternate signal stack, or Go calls C); their inner frames are correct" },
	[STACK_NO_UNWIND_INFO] = { "no_unwind_info",
				   "stop in code without unwind tables or frame pointers; install its debug file, or build it with -fasynchronous-unwind-tables" },
	[STACK_NO_FILE] = { "no_file",
			    "stop in a binary that is missing or has changed, so its unwind tables could not be read; keep the binaries in place until prof has read them" },
	[STACK_UNMAPPED] = { "unmapped", "stop at an address that is in no known mapping" },
	[STACK_BAD_FRAME] = { "bad_frame", "stop at a frame whose unwind rules are wrong" },
	[STACK_FRAME_POINTER] = { "frame_pointer",
				  "stop early, in code that keeps no frame pointer; record without --call-graph fp to unwind with DWARF" },
	[STACK_NO_USER_STACK] = { "no_user_stack",
				  "have only kernel frames, because their thread was in exec or exit" },
	[STACK_DROPPED] = { "dropped",
			    "were dropped because prof fell behind while recording, though their samples were kept; lower the sampling rate, or raise -m" },
	[STACK_UNSUPPORTED] = { "unsupported",
				"belong to a 32-bit process or another architecture, which prof cannot unwind; try --call-graph fp" },
	[STACK_SKIPS_FRAMES] = { "skips_frames",
				 "reach their outermost frame but may skip some callers, in JIT or other code that keeps no frame pointer, or where Go switched stacks; compile with frame pointers, or for Go record as root" },
	[STACK_RED_ZONE] = { "red_zone",
			     "stop in assembly whose unwind rules read the red zone below the stack pointer, which the kernel does not copy; record as root, with no size in --call-graph" },
	[STACK_TOO_DEEP] = { "too_deep",
			     "are cut at the limit of 65,536 frames (kernel.perf_event_max_stack with --call-graph fp); their inner frames are correct" },
	[STACK_MANAGED_CUT] = { "managed_cut",
				"are cut at the limit of 1,536 Python, Ruby or PHP frames, or of 640 KB of names and line tables that are new in one sample; their inner frames are correct" },
	[STACK_MANAGED_JIT] = { "managed_jit",
				"have all their Ruby or PHP frames, but lack the native frames outside JIT-compiled code, which has no unwind tables; --frames managed shows them whole" },
	[STACK_MANAGED_UNREAD] = { "managed_unread",
				   "have a Java or JavaScript frame that could not be read, mostly because the process exited, or freed or moved its code, just after the sample; the frames that have names are correct" },
};

const char *stack_end_name(enum stack_end end)
{
	return ends[end].name;
}

const char *stack_end_advice(enum stack_end end)
{
	return ends[end].advice;
}
