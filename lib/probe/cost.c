/* The cost of a uprobe hit varies tenfold between machines, so prof measures it on itself. */
#include "lib/arch/host.h"
#include "lib/base/units.h"
#include "lib/probe/builder.h"

#include <fcntl.h>
#include <link.h>

enum {
	HITS = 15,
	/*
	 * The memory to touch between hits, since a real target's work evicts the kernel's data
	 * from L1.
	 */
	WORK_BYTES = 64 << 10,
	CACHE_LINE = 64,
};

/* The kernel emulates the first instruction of one, and single-steps that of the other. */
extern __attribute__((visibility("hidden"))) void cost_emulated(void), cost_stepped(void);
__asm__(".pushsection .text\n.balign 4\n"
	"cost_emulated: " HOST_ASM_EMULATED "cost_stepped: " HOST_ASM_STEPPED ".popsection");

/* Turns an address in our program into its offset in the file. */
static int find_offset(struct dl_phdr_info *program, size_t size UNUSED, void *context)
{
	uint64_t *addr = context, elf_addr = *addr - program->dlpi_addr;

	for (const ElfW(Phdr) *s = program->dlpi_phdr; s < program->dlpi_phdr + program->dlpi_phnum;
	     s++) {
		if (s->p_type == PT_LOAD && elf_addr - s->p_vaddr < s->p_filesz) {
			*addr = elf_addr - s->p_vaddr + s->p_offset;
			return 1;
		}
	}
	return -1;
}

static struct error *define(struct probe_builder *b, struct event *event, void (*function)(void))
{
	SCOPED(drop_fd) int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	SCOPED(fetch_plan_release) struct fetch_plan plan = { 0 };
	struct probe_site site = { .fd = fd, .offset = (uintptr_t)function };

	if (fd < 0 || dl_iterate_phdr(find_offset, &site.offset) != 1)
		return error_new(ERROR_FAILED, "prof cannot find its own code");
	/* Fetch as many words as a function probe does. */
	for (int i = 0; i < SITE_WORDS; i++)
		fetch_plan_add_word(&plan, i % 2 ? "+0(%sp)" : "%sp");
	return probe_builder_add_site(b, event, site, &plan);
}

/* The median leaves out the hits that were interrupted. */
static uint64_t time_hit(void (*function)(void))
{
	static volatile char work[WORK_BYTES];
	uint64_t times[HITS];

	for (int i = 0; i < HITS; i++) {
		for (size_t at = 0; at < WORK_BYTES; at += CACHE_LINE)
			work[at]++;

		uint64_t start_ns = clock_now_ns();
		function();
		times[i] = clock_now_ns() - start_ns;
	}
	qsort(times, HITS, sizeof(*times), compare_leading_u64);
	return times[HITS / 2];
}

void probe_costs_measure(struct probe_costs *costs)
{
	uint64_t before = costs->measurements;

	if (!costs->fd)
		return;
	costs->measurements++;
	costs->emulated_ns = (before * costs->emulated_ns + time_hit(cost_emulated)) / (before + 1);
	costs->stepped_ns = (before * costs->stepped_ns + time_hit(cost_stepped)) / (before + 1);
}

void probe_builder_measure_costs(struct probe_builder *b)
{
	struct event event = { .sampling.period = 1 };
	SCOPED(drop_error)
	struct error *err = define(b, &event, cost_emulated) ?: define(b, &event, cost_stepped);
	int fd = err ? -1 : perf_open(&event.kernel_events.items[0].attr, 0, -1, -1, 0);

	b->set->costs.fd = MAX(fd, 0);
	probe_costs_measure(&b->set->costs);

	vec_release(&event.kernel_events);
}
