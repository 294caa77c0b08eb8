/*
 * What is known of one address in a blob: where its frame keeps the return address, and which Java
 * methods it runs. Each address is worked out once.
 */
#pragma once

#include "lib/runtime/jvm/blobs.h"

struct site {
	struct blob *blob;
	bool follows_call; /* so it can be a return address */
	union rule rule;   /* from the instructions that follow it; or 0 */

	/* For an nmethod. */
	uint32_t scope;
	bool is_named; /* all of `frames` could be read, so they serve later samples too */
	size_t count;
	struct vm_frame *frames; /* innermost first */
};

/* `pc` is a return address unless `interrupted`. NULL if no blob is known to have covered it. */
struct site *jvm_site(struct jvm *jvm, uint64_t pc, bool interrupted);

/* Reports the Java frames of a site in an nmethod, as those of the native frame at `depth`. */
void jvm_add_site_frames(struct jvm *jvm, struct site *site, size_t depth);
