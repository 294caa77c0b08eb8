/* Private to lib/unwind: steps by libunwind's remote interface, which reads only .eh_frame. */
#pragma once

#include "lib/unwind/walk.h"

struct libunwind *libunwind_new(void);
void libunwind_free(struct libunwind *lu);

/* Whether libunwind can step out of this address. */
bool libunwind_covers(const struct walk *walk, uint64_t elf_addr);

/* Moves to the caller. Set `restart` unless the previous step was also made by libunwind. */
bool libunwind_step(struct libunwind *lu, struct walk *walk, bool restart);
