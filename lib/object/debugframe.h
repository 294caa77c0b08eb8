/*
 * A linker that discards a function removes its FDE from .eh_frame, but only moves it to address 0
 * in .debug_frame. If the function was large, its unwind rules then lie over those of live code.
 */
#pragma once

#include "lib/object/elf.h"

/* Empties the ranges of such FDEs in our view of the file. Call it before libdw opens the file. */
void debug_frame_drop_discarded(struct elf_file *file);
