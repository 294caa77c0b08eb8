/* The names of this CPU's system calls, from the kernel headers that prof was built with. */
#pragma once

#include <stdint.h>

enum {
	MAX_SYSCALLS = 1024
};

/* The calls in which an event loop waits, with a space on each side of each. */
#define POLL_SYSCALLS \
	" poll ppoll select pselect6 epoll_wait epoll_pwait epoll_pwait2 io_uring_enter "

/* NULL if the number is not known. */
const char *host_syscall_name(uint64_t number);
