#include "lib/event/counter.h"

#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define CACHE(name, result) \
	PERF_TYPE_HW_CACHE, (PERF_COUNT_HW_CACHE_##name | PERF_COUNT_HW_CACHE_RESULT_##result << 16)

const struct counter counters[] = {
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK), "ns", "time on a CPU, by a timer", false },
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK), "ns",
	  "time on a CPU, by the thread's own clock", false },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS), "events", "page faults", false },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN), "events",
	  "page faults that needed no I/O", false },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ), "events",
	  "page faults that waited for I/O", false },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES), "events",
	  "times that a thread left its CPU", true },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS), "events",
	  "moves to another CPU", true },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS), "events",
	  "unaligned accesses that the kernel fixed up", false },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS), "events",
	  "instructions that the kernel emulated", false },
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES), "cycles", "CPU cycles", false },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS), "events", "instructions retired", false },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES), "events",
	  "accesses to the last cache level", false },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES), "events", "misses in the last cache level",
	  false },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "events",
	  "branches retired", false },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES), "events", "mispredicted branches",
	  false },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES), "cycles", "bus cycles", false },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND),
	  "cycles", "cycles stalled on fetching and decoding", false },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND),
	  "cycles", "cycles stalled on execution and memory", false },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES), "cycles",
	  "cycles at the nominal clock rate", false },
	{ "L1-dcache-loads", NULL, CACHE(L1D, ACCESS), "events", "loads from the first data cache",
	  false },
	{ "L1-dcache-load-misses", NULL, CACHE(L1D, MISS), "events",
	  "loads that missed the first data cache", false },
	{ "L1-icache-load-misses", NULL, CACHE(L1I, MISS), "events",
	  "misses in the first instruction cache", false },
	{ "LLC-loads", NULL, CACHE(LL, ACCESS), "events", "loads from the last cache level",
	  false },
	{ "LLC-load-misses", NULL, CACHE(LL, MISS), "events",
	  "loads that missed the last cache level", false },
	{ "dTLB-load-misses", NULL, CACHE(DTLB, MISS), "events", "loads that missed the data TLB",
	  false },
	{ "iTLB-load-misses", NULL, CACHE(ITLB, MISS), "events",
	  "fetches that missed the instruction TLB", false },
	{ 0 },
};

bool counter_find(const char *name, struct counter *out)
{
	for (const struct counter *c = counters; c->name; c++) {
		if (!strcmp(name, c->name) || (c->alias && !strcmp(name, c->alias))) {
			*out = *c;
			return true;
		}
	}

	size_t digits = *name == 'r' ? strspn(name + 1, "0123456789abcdefABCDEF") : 0;

	if (!digits || digits > 16 || name[1 + digits])
		return false;
	*out = (struct counter){ .name = name,
				 .type = PERF_TYPE_RAW,
				 .config = strtoull(name + 1, NULL, 16),
				 .unit_name = "events" };
	return true;
}

const struct counter *counter_by_config(uint32_t type, uint64_t config)
{
	for (const struct counter *c = counters; c->name; c++)
		if (c->type == type && c->config == config)
			return c;
	return NULL;
}

bool counter_is_supported(const struct counter *counter, perf_trial *trial)
{
	struct perf_event_attr attr = perf_dummy_attr();

	attr.type = counter->type;
	attr.config = counter->config;
	attr.sample_period = 1000000; /* some counters can count but not sample */
	return !trial(&attr);
}
