/*
 * Steps out of x86-64 JIT code whose frame pointer is missing or may skip frames. A rule is derived
 * from the code's instructions, which are read from the live process with process_vm_readv().
 *
 * The read happens a little after the sample, and JIT code can be replaced. So a rule is used only
 * if it leads to a return address, and a cached rule that stops doing so is derived again.
 */
#pragma once

#include "lib/unwind/extension.h"

extern const struct unwind_extension jit_unwind_extension;
