/* The message in which the stack program sends x86-64's red zone ahead of a sample. */
#pragma once

#include <linux/types.h>

/* It shares a ring with label messages, which start with a user address instead. */
#define RED_ZONE_MAGIC 0xfffffffffffffe5aULL

enum {
	RED_ZONE_WORDS = 16
};

struct red_zone_message {
	__u64 magic;
	__u64 no_items; /* 0, where a label message has its size */
	__u64 address, size;
	__u64 words[RED_ZONE_WORDS];
};
