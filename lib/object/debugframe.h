/*
 * When a linker discards a function it removes the FDE from .eh_frame, but in .debug_frame it only
 * relocates the FDE to address 0. If the function was large, that FDE then overlaps live code, and
 * libdw may return its unwind rules.
 */
#pragma once

#include "lib/object/elf.h"

/* Zeroes the address range of discarded FDEs in memory. Call it before libdw opens the file. */
void debug_frame_drop_discarded(struct elf_file *file);
