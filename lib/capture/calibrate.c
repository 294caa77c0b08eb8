#include "lib/capture/calibrate.h"

#include "lib/base/units.h"
#include "lib/event/kernel.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>

enum {
	FAULTS = 31,
	TICKS = 9,
	TICK_NS = 200000,
	SMALL_COPY = 1 << 10,
	LARGE_COPY = 17 << 10,
	/* Large enough that a stack copy never overwrites the previous, still cached, one. */
	RING_BYTES = 256 << 10,
	DOUBTFUL_SAMPLE_NS = 50000,
	MOST_ATTEMPTS = 3,
};

/* An event on this thread, with a ring that the kernel overwrites since it is mapped read-only. */
struct trial {
	int fd;
	void *ring;
};

static struct trial trial_open(struct perf_event_attr attr)
{
	attr.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
	attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;

	int fd = perf_open(&attr, 0, -1, -1, 0);
	return (struct trial){ fd, mmap(NULL, getpagesize() + RING_BYTES, PROT_READ, MAP_SHARED, fd,
					0) };
}

static void trial_release(struct trial *trial)
{
	if (trial->ring != MAP_FAILED)
		munmap(trial->ring, getpagesize() + RING_BYTES);
	drop_fd(&trial->fd);
}

static uint64_t median(uint64_t *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare_leading_u64);
	return values[count / 2];
}

/*
 * Times a read fault that maps the zero page. Page faults are used because any user may sample
 * them.
 */
static __attribute__((noinline)) uint64_t time_fault(void)
{
	size_t page = getpagesize();
	char *pages = mmap(NULL, FAULTS * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char stack[LARGE_COPY];
	uint64_t times[FAULTS];

	if (pages == MAP_FAILED)
		return 0;
	explicit_bzero(stack, sizeof(stack)); /* so that the kernel has this much stack to copy */
	for (size_t i = 0; i < FAULTS; i++) {
		uint64_t start_ns = clock_now_ns();

		(void)*(volatile char *)(pages + i * page);
		times[i] = clock_now_ns() - start_ns;
	}
	munmap(pages, FAULTS * page);
	return median(times, FAULTS);
}

static uint64_t time_sampled_fault(struct perf_event_attr attr, uint32_t stack_size,
				   uint64_t regs_mask)
{
	attr.config = PERF_COUNT_SW_PAGE_FAULTS;
	attr.sample_period = 1;
	if (stack_size) {
		attr.sample_type =
			PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr.exclude_callchain_kernel = attr.exclude_kernel;
		attr.sample_regs_user = regs_mask;
		attr.sample_stack_user = stack_size;
	}

	SCOPED(trial_release) struct trial trial = trial_open(attr);
	return time_fault();
}

/*
 * Times the timer interrupt. It polls the clock, and takes the longest jump in each timer period to
 * be that period's interrupt.
 */
static uint64_t time_tick(struct perf_event_attr attr)
{
	uint64_t jumps[TICKS] = { 0 };

	attr.config = PERF_COUNT_SW_CPU_CLOCK;
	attr.sample_period = TICK_NS;
	attr.disabled = 1;

	SCOPED(trial_release) struct trial trial = trial_open(attr);
	/*
	 * PERF_EVENT_IOC_REFRESH disables the event after that many samples. Without it, a machine
	 * whose interrupts take longer than the period would hang here.
	 */
	if (ioctl(trial.fd, PERF_EVENT_IOC_REFRESH, TICKS + 1))
		return 0;
	for (size_t i = 0; i < TICKS; i++) {
		for (uint64_t last_ns = clock_now_ns(), end_ns = last_ns + TICK_NS;
		     last_ns < end_ns;) {
			uint64_t jump_ns = clock_now_ns() - last_ns;

			jumps[i] = MAX(jumps[i], jump_ns);
			last_ns += jump_ns;
		}
	}
	return median(jumps, TICKS);
}

/* Enabling and disabling an event does the same work as switching its thread in and out. */
static uint64_t time_restart(struct perf_event_attr attr, uint64_t config)
{
	uint64_t times[TICKS];

	attr.config = config;
	attr.sample_period = TICK_NS;
	attr.disabled = 1;

	SCOPED(drop_fd) int fd = perf_open(&attr, 0, -1, -1, 0);
	for (size_t i = 0; i < TICKS; i++) {
		uint64_t start_ns = clock_now_ns();

		ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
		ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
		times[i] = clock_now_ns() - start_ns;
	}
	return median(times, TICKS);
}

static uint64_t excess(uint64_t more, uint64_t less)
{
	return more - MIN(more, less);
}

static struct sample_costs measure_once(bool may_sample_kernel, uint64_t regs_mask)
{
	struct perf_event_attr attr = perf_dummy_attr();

	attr.exclude_kernel = !may_sample_kernel;

	uint64_t plain_ns = time_fault(), record_ns = time_sampled_fault(attr, 0, 0);
	uint64_t small_ns = time_sampled_fault(attr, SMALL_COPY, regs_mask);
	uint64_t large_ns = time_sampled_fault(attr, LARGE_COPY, regs_mask);
	struct sample_costs costs = {
		.record_ns = excess(record_ns, plain_ns),
		.kib_ns = excess(large_ns, small_ns) / ((LARGE_COPY - SMALL_COPY) >> 10),
	};

	costs.stack_ns = excess(small_ns, record_ns + costs.kib_ns);
	costs.interrupt_ns = excess(time_tick(attr), costs.record_ns);
	costs.restart_ns = excess(time_restart(attr, PERF_COUNT_SW_CPU_CLOCK),
				  time_restart(attr, PERF_COUNT_SW_DUMMY));
	return costs;
}

static uint64_t total_ns(const struct sample_costs *costs)
{
	return costs->record_ns + costs->stack_ns + costs->kib_ns * (LARGE_COPY >> 10) +
	       costs->interrupt_ns + costs->restart_ns;
}

/* A stall of the machine can outlast a whole measurement, so a high result is measured again. */
struct sample_costs sample_costs_measure(bool may_sample_kernel, uint64_t regs_mask)
{
	struct sample_costs least = measure_once(may_sample_kernel, regs_mask);

	for (int i = 1; i < MOST_ATTEMPTS && total_ns(&least) > DOUBTFUL_SAMPLE_NS; i++) {
		struct sample_costs again = measure_once(may_sample_kernel, regs_mask);

		if (total_ns(&again) < total_ns(&least))
			least = again;
	}
	return least;
}
