/*
 * Finds the address of a struct target_variable in one thread. Include it after definitions of
 * read_user() and IS_ARM64, such as those in helpers.bpf.h.
 */
#pragma once

#include "lib/bpf/abi.h"

/* What variable_address() gives instead of an address. */
enum {
	NO_VARIABLE,
	UNREADABLE
};

/*
 * Finds the thread's TLS block of a module in the DTV, as __tls_get_addr() does. glibc allocates
 * the block only when the thread first uses it.
 */
static __always_inline __u64 module_block(__u64 thread, __u64 module, __u64 generation,
					  bool has_musl)
{
	__u64 vector_at = !IS_ARM64 ? thread + 8 : has_musl ? thread - 8 : thread;
	__u64 vector, count, current, block;

	if (!module) /* the loader has yet to relocate the library */
		return NO_VARIABLE;
	if (!read_user(&vector, 8, vector_at) ||
	    !read_user(&count, 8, has_musl ? vector : vector - 16) ||
	    !read_user(&current, 8, vector))
		return UNREADABLE;
	if (module > count || (!has_musl && current < generation))
		return NO_VARIABLE;
	if (!read_user(&block, 8, vector + module * (has_musl ? 8 : 16)))
		return UNREADABLE;
	return block == -1ULL ? NO_VARIABLE : block;
}

static __always_inline __u64 plus(__u64 block, __u64 offset)
{
	return block <= UNREADABLE ? block : block + offset;
}

static __always_inline __u64 follow_descriptor(__u64 thread, __u64 argument, bool has_musl)
{
	enum {
		LARGEST_STATIC_BLOCK = 1 << 20
	};
	struct {
		__u64 module, offset, generation;
	} index;

	if (!argument)
		return NO_VARIABLE;
	/*
	 * The argument of a static TLS descriptor is an offset from the thread pointer. That of a
	 * dynamic one is a pointer.
	 */
	if ((__s64)argument < LARGEST_STATIC_BLOCK)
		return thread + argument;
	if (!read_user(&index, sizeof(index), argument))
		return UNREADABLE;
	return plus(module_block(thread, index.module, index.generation, has_musl), index.offset);
}

static __always_inline __u64 variable_address(const struct target_variable *variable, __u64 thread,
					      bool has_musl)
{
	__u64 words[2] = { 0, 0 };

	if (variable->guard_address && read_user(words, 8, variable->guard_address) &&
	    words[0] != variable->guard)
		return NO_VARIABLE;
	if (variable->location == AT_ADDRESS)
		return variable->address;
	if (variable->location == AT_POINTER)
		return read_user(words, 8, variable->address) ? words[0] : NO_VARIABLE;
	/*
	 * The C library has yet to set the thread pointer. On arm64 it may have done so already:
	 * the kernel updates its copy only when the thread leaves the CPU.
	 */
	if (!thread)
		return IS_ARM64 ? UNREADABLE : NO_VARIABLE;
	if (variable->location == AT_THREAD)
		return thread + variable->offset;
	/*
	 * The loader has written to this GOT page, so it is resident unless the library is
	 * unloaded.
	 */
	if (!read_user(words, 8, variable->address) || !words[0])
		return NO_VARIABLE;
	if (variable->location == AT_THREAD_SLOT)
		return thread + words[0] + variable->offset;
	if (variable->location != AT_MODULE && !read_user(&words[1], 8, variable->address + 8))
		return UNREADABLE;
	if (variable->location == AT_DESCRIPTOR)
		return plus(follow_descriptor(thread, words[1], has_musl), variable->offset);
	return plus(module_block(thread, words[0], 0, has_musl), words[1] + variable->offset);
}
