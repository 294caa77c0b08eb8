/* The names of this CPU's system calls, from the kernel headers that prof was built with. */
#pragma once

#include <stdint.h>

/* NULL if the number is not known. */
const char *host_syscall_name(uint64_t number);
