/* What api.bpf.c and the recorder agree on. */
#pragma once

#include <linux/types.h>

enum {
	API_ARGUMENTS = 12,
	API_REGISTERS = 6, /* the rest are on the stack */
};

struct api_settings {
	__u32 arguments_at[API_REGISTERS], sp_at, pc_at; /* in pt_regs */
	__u32 entry_probe;
};

/* The attachment of a return: the call's arguments, and the word that each points to, or 0. */
struct api_message {
	__u64 site_key;
	__u64 arguments[API_ARGUMENTS], words[API_ARGUMENTS];
};
