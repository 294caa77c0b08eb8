/* What a hit costs varies tenfold between machines, so it is measured, on two probes in prof. */
#include "lib/base/units.h"
#include "lib/event/builder.h"

#include <fcntl.h>
#include <link.h>

enum {
	ROUNDS = 8,
	HITS_PER_ROUND = 16
};

/* The kernel emulates the first instruction of one, and steps over that of the other. */
extern __attribute__((visibility("hidden"))) void cost_emulated(void), cost_stepped(void);
#ifdef __aarch64__
__asm__(".pushsection .text\n.balign 4\n"
	"cost_emulated: b 1f\n1: ret\ncost_stepped: mov x9, x9\nret\n.popsection");
#else
__asm__(".pushsection .text\ncost_emulated: jmp 1f\n1: ret\ncost_stepped: ret\n.popsection");
#endif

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

static struct error *define(struct builder *b, struct event *event, void (*function)(void))
{
	SCOPED(drop_fd) int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	SCOPED(fetch_plan_release) struct fetch_plan plan = { 0 };
	struct probe_site site = { .fd = fd, .offset = (uintptr_t)function };

	if (fd < 0 || dl_iterate_phdr(find_offset, &site.offset) != 1)
		return error_new(ERROR_FAILED, "prof cannot find its own code");
	return builder_add_probe(b, event, site, &plan);
}

/* The best round is the one that nothing interrupted. */
static uint64_t time_hit(void (*function)(void))
{
	uint64_t best_ns = UINT64_MAX;

	for (int round = 0; round < ROUNDS; round++) {
		uint64_t start_ns = clock_now_ns();

		for (int i = 0; i < HITS_PER_ROUND; i++)
			function();

		uint64_t taken_ns = clock_now_ns() - start_ns;

		best_ns = MIN(best_ns, taken_ns);
	}
	return best_ns / HITS_PER_ROUND;
}

void builder_measure_costs(struct builder *b)
{
	struct event event = { 0 };
	SCOPED(drop_error)
	struct error *err = define(b, &event, cost_emulated) ?: define(b, &event, cost_stepped);
	SCOPED(drop_fd) int fd = err ? -1 : perf_open(&event.sources.items[0].attr, 0, -1, -1, 0);

	if (fd >= 0)
		b->list->costs =
			(struct probe_costs){ time_hit(cost_emulated), time_hit(cost_stepped) };
	vec_release(&event.sources);
}
