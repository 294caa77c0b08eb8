/*
 * HotSpot keeps all code that it generates in the code cache, in pieces called blobs. An nmethod is
 * the blob of a compiled Java method; the others hold the interpreter and stubs.
 */
#pragma once

#include "lib/runtime/jvm/state.h"

enum blob_kind {
	BLOB_NMETHOD,
	BLOB_NATIVE_WRAPPER, /* the nmethod of a native method */
	BLOB_INTERPRETER,
	BLOB_ADAPTERS,	/* between the calling conventions of the interpreter and of nmethods */
	BLOB_FRAMELESS, /* stubs that pass a call on */
	BLOB_DEOPTIMIZATION, /* replaces an nmethod's frame with the interpreter's frames */
	BLOB_CONTINUATION,   /* copies the frames of a virtual thread to and from the heap */
	BLOB_STUB,
};

struct blob {
	struct vm_code code; /* its range includes its header */
	enum blob_kind kind;
	struct vm_function name;
	uint64_t name_addr;
	uint32_t frame_size; /* in bytes, with the return address; 0 if it is not fixed */

	/* For an nmethod. */
	uint32_t compile_id;
	uint64_t method;
	struct code_range body; /* its instructions, without the stubs that follow them */
	uint64_t deopt_handlers[2];
	uint32_t original_pc_at; /* where a frame that is to be deoptimized keeps its real pc */
	struct bytes pc_descs, scopes, metadata;
};

/* False if the process has yet to create its code cache. */
bool jvm_read_code_heaps(struct jvm *jvm);

bool jvm_is_in_code_cache(const struct jvm *jvm, uint64_t addr);

/*
 * Whether a blob that was found for another sample is still the one at its address. A return
 * address seldom fits other code, but a leaf's address does, so its blob is checked every time.
 */
bool jvm_blob_is_current(struct jvm *jvm, struct blob *blob, bool is_leaf);

/* The blob that covers the address now, or did at the time of the sample; or NULL. */
struct blob *jvm_find_blob(struct jvm *jvm, uint64_t addr, bool is_leaf);

/*
 * An nmethod has a PcDesc for each call and safepoint, and with -XX:+DebugNonSafepoints for other
 * instructions too. It refers to a scope: the method and bytecode there, and its callers' scopes.
 */
struct pc_desc {
	uint64_t pc; /* 0 if there is none */
	uint32_t scope;
};

/* The first PcDesc at or after `pc`. */
struct pc_desc jvm_next_pc_desc(const struct jvm *jvm, const struct blob *blob, uint64_t pc);

struct scope {
	uint32_t caller; /* 0 for the method that was compiled */
	uint64_t method; /* a Method*, or 0 if the scope is invalid */
	int64_t bci;
};

struct scope jvm_read_scope(const struct jvm *jvm, const struct blob *blob, uint32_t offset);
