/*
 * Constants of the CPU that prof is built for. Each CPU defines the same names in its own host.h,
 * so that no other code needs an #ifdef. Code that reads a recording from another CPU must use that
 * CPU's registers.h instead.
 */
#pragma once

#ifdef __aarch64__
#include "lib/arch/arm64/host.h"
#else
#include "lib/arch/x86/host.h"
#endif

/* The offset in the kernel's struct pt_regs of a register that uprobe_events can name; or -1. */
int host_pt_regs_offset(const char *name);
