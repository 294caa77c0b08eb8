/*
 * Preloaded into prof, this makes the machine seem to have no watchpoints. With -DERROR=NAME they
 * are refused with that errno. Otherwise they open, but never fire.
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>

long syscall(long number, ...);

long syscall(long number, ...)
{
	long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
	struct perf_event_attr dummy = { .type = PERF_TYPE_SOFTWARE,
					 .size = sizeof(dummy),
					 .config = PERF_COUNT_SW_DUMMY,
					 .exclude_kernel = 1 };
	void *words[6];
	va_list list;

	va_start(list, number);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(list, void *);
	va_end(list);
	if (number == SYS_perf_event_open &&
	    ((struct perf_event_attr *)words[0])->type == PERF_TYPE_BREAKPOINT) {
#ifdef ERROR
		errno = ERROR;
		return -1;
#endif
		words[0] = &dummy;
	}
	return real(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
