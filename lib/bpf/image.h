/*
 * The compiled BPF programs are part of prof, so that its users need no compiler. The Makefile
 * embeds each NAME.bpf.c in a folder of lib/ or one of their subfolders, and BPF_IMAGE(NAME) gives
 * its ELF image. The image is empty if prof was built without clang.
 */
#pragma once

#include "lib/base/cursor.h"

/*
 * The symbols are hidden to keep them out of the GOT, where an arm64 linker would give the start
 * and the end the same address.
 */
#define BPF_IMAGE(name)                                                                     \
	({                                                                                  \
		extern __attribute__((visibility("hidden"))) const char name##_bpf_start[], \
			name##_bpf_end[];                                                   \
		(struct bytes){ name##_bpf_start, name##_bpf_end - name##_bpf_start };      \
	})

#define EMBED_BPF_IMAGE(name, path)                                                   \
	__asm__(".pushsection .rodata\n.balign 8\n.globl " #name "_bpf_start, " #name \
		"_bpf_end\n" #name "_bpf_start:\n.incbin \"" path "\"\n" #name        \
		"_bpf_end:\n.popsection")
