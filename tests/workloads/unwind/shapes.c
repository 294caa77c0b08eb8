/* Usage: shapes SHAPE [MILLISECONDS, else $SHAPE_MS]. Each shape is hard to unwind in its way. */
#include "../spin.h"

#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>

static long duration_ms = 100;
static volatile sig_atomic_t handled;
static volatile long sink;

static KEEP void spin(void)
{
	SPIN_MS(duration_ms);
}

static KEEP void middle(void)
{
	spin();
}

static KEEP void plain(void)
{
	middle();
}

static KEEP void recurse(int levels)
{
	volatile char locals[1024];

	locals[0] = 1;
	if (levels)
		recurse(levels - 1);
	else
		spin();
	sink += locals[0];
}

static KEEP void deep(void)
{
	recurse(200);
}

static KEEP __attribute__((noreturn)) void spin_and_exit(void)
{
	spin();
	exit(0);
}

static KEEP void ends_in_call(void)
{
	spin_and_exit(); /* the last call */
}

static KEEP long tiny(long x)
{
	return x * x / (x | 3);
}

static KEEP void calls_tiny(void)
{
	for (uint64_t until = THREAD_CPU_MS() + duration_ms; THREAD_CPU_MS() < until;)
		for (long i = 0; i < 100000; i++)
			sink = tiny(i);
}

static KEEP void handler(int number)
{
	spin();
	handled = number;
}

/* The timer counts time in user code, and so can only go off in the loop. */
static KEEP void interrupted(int flags)
{
	sigaction(SIGVTALRM, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = 20000 }, NULL);
	while (!handled)
		continue;
}

static KEEP void in_handler(void)
{
	interrupted(0);
}

static KEEP void on_other_stack(void)
{
	static char memory[1 << 16];

	sigaltstack(&(stack_t){ .ss_sp = memory, .ss_size = sizeof(memory) }, NULL);
	interrupted(SA_ONSTACK);
}

static KEEP void reads_clock(void)
{
	struct timespec now;

	for (uint64_t until = THREAD_CPU_MS() + duration_ms; THREAD_CPU_MS() < until;)
		for (int i = 0; i < 10000; i++)
			clock_gettime(CLOCK_MONOTONIC, &now);
}

/* GCC finds the caller of such a frame through an expression. */
static KEEP void realigned(void)
{
	volatile char aligned[64] __attribute__((aligned(64)));
	volatile char *sized = alloca(duration_ms % 64 + 1);

	aligned[0] = sized[0] = 1;
	middle();
	sink += aligned[0] + sized[0];
}

static KEEP void variable_size(void)
{
	volatile char *sized = alloca(duration_ms % 64 + 1);

	sized[0] = 1;
	middle();
	sink += sized[0];
}

static KEEP int compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

static KEEP void uses_libc(void)
{
	static char words[500][32];

	for (uint64_t until = THREAD_CPU_MS() + duration_ms; THREAD_CPU_MS() < until;) {
		for (int i = 0; i < 500; i++) {
			char *copy = malloc(100 + i * 8);

			snprintf(words[i], sizeof(words[i]), "%g %5x", i * 37 % 101 / 7.0, i);
			sink += (long)strtod(memcpy(copy, words[i], sizeof(words[i])), NULL);
			free(copy);
		}
		qsort(words, 500, sizeof(*words), compare);
	}
}

static KEEP void *thread_main(void *argument)
{
	uses_libc();
	return argument;
}

static KEEP void in_thread(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, thread_main, NULL) || pthread_join(thread, NULL))
		exit(1);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} shapes[] = {
		{ "plain", plain },	      { "deep", deep },
		{ "noreturn", ends_in_call }, { "tiny", calls_tiny },
		{ "signal", in_handler },     { "altstack", on_other_stack },
		{ "clock", reads_clock },     { "realigned", realigned },
		{ "libc", uses_libc },	      { "thread", in_thread },
		{ "alloca", variable_size },
	};

	const char *duration = argc > 2 ? argv[2] : getenv("SHAPE_MS");

	if (duration)
		duration_ms = strtol(duration, NULL, 10);
	for (size_t i = 0; argc > 1 && i < sizeof(shapes) / sizeof(*shapes); i++) {
		if (!strcmp(argv[1], shapes[i].name)) {
			shapes[i].run();
			return 0;
		}
	}
	return 2;
}
