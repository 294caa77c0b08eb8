#include "lib/runtime/vm/vm.h"

#include <errno.h>
#include <sys/uio.h>

/* No runtime frees code and compiles other code into its place in less than this. */
#define SHORTEST_MARGIN_NS (3 * NS_PER_MS)
#define LONGEST_SLACK_NS (50 * NS_PER_MS)
#define TURNOVER_MEMORY_NS (5 * NS_PER_S)
#define DISCOVERY_MEMORY_NS NS_PER_S
#define DISCOVERY_STEP_NS (50 * NS_PER_MS) /* how much of that each new object earns */
#define DISCOVERY_DELAY_NS (16 * NS_PER_MS)

enum {
	LARGEST_COPY = 16 << 20,
	ALLOCATION_OVERHEAD = 24,
};

size_t vm_read_some(struct vm *vm, uint64_t addr, void *out, size_t size)
{
	struct iovec local = { out, size }, remote = { (void *)addr, size };

	/* No process maps the first page, and most reads that follow a failed one are of it. */
	if (vm->error || addr < 4096)
		return 0;

	ssize_t got = process_vm_readv((pid_t)vm->pid, &local, 1, &remote, 1, 0);

	if (got < 0 && (errno == ESRCH || errno == EPERM))
		vm->error = errno;
	return MAX(got, 0);
}

bool vm_read(struct vm *vm, uint64_t addr, void *out, size_t size)
{
	if (vm_read_some(vm, addr, out, size) == size)
		return true;
	memset(out, 0, size);
	return false;
}

uint64_t vm_uint(struct vm *vm, uint64_t addr, size_t size)
{
	uint64_t value = 0;

	vm_read(vm, addr, &value, size);
	return value;
}

void *vm_alloc(struct vm *vm, size_t size)
{
	void *memory = xcalloc(1, MAX(size, 1));

	vec_push(&vm->allocations, memory);
	vm->allocated += size + ALLOCATION_OVERHEAD;
	return memory;
}

void vm_free_all(struct vm *vm)
{
	vec_for(memory, &vm->allocations)
		free(*memory);
	vec_release(&vm->allocations);
	vec_release(&vm->frames);
	vm->allocated = 0;
}

struct bytes vm_copy(struct vm *vm, uint64_t addr, uint64_t size)
{
	void *copy = size && size <= LARGEST_COPY ? vm_alloc(vm, size) : NULL;

	return copy && vm_read(vm, addr, copy, size) ? (struct bytes){ copy, size } : bytes_of("");
}

const char *vm_keep_text(struct vm *vm, struct buffer *text)
{
	return memcpy(vm_alloc(vm, text->size + 1), buffer_text(text), text->size);
}

void vm_note_discovery(struct vm *vm)
{
	uint64_t now_ns = clock_now_ns();

	vm->discovery_until_ns = MIN(MAX(vm->discovery_until_ns, now_ns) + DISCOVERY_STEP_NS,
				     now_ns + DISCOVERY_MEMORY_NS);
}

void vm_note_death(struct vm *vm, uint64_t alive_ns)
{
	uint64_t now_ns = clock_now_ns(), turnover_ns = now_ns - MIN(alive_ns, now_ns);

	/* Failures after an exit say nothing, and neither does an object that was long out of use.
	 */
	if (vm->error || turnover_ns > NS_PER_S)
		return;
	if (now_ns > vm->turnover_until_ns || turnover_ns <= vm->turnover_ns) {
		vm->turnover_ns = turnover_ns;
		vm->turnover_until_ns = now_ns + TURNOVER_MEMORY_NS;
	} else if (turnover_ns <= 4 * MAX(vm->turnover_ns, SHORTEST_MARGIN_NS)) {
		vm->turnover_until_ns = now_ns + TURNOVER_MEMORY_NS;
	}
}

/* The time in which no object of the process is taken to be replaced. */
static uint64_t margin_ns(const struct vm *vm, uint64_t time_ns)
{
	return time_ns > vm->turnover_until_ns ? UINT64_MAX
					       : MAX(vm->turnover_ns / 4, SHORTEST_MARGIN_NS);
}

/* An object that has lasted is unlikely to be replaced at once, so it is read less often. */
bool vm_must_check(const struct vm *vm, struct sighting seen)
{
	if (seen.last_ns >= vm->sample_ns || vm->error)
		return false;
	return vm->sample_ns - seen.last_ns >
	       MIN(MIN((seen.last_ns - seen.first_ns) / 8, LONGEST_SLACK_NS),
		   margin_ns(vm, vm->sample_ns));
}

bool vm_must_check_pair(const struct vm *vm, struct sighting seen)
{
	return vm_must_check(vm, seen) &&
	       vm->sample_ns - seen.last_ns > MIN((seen.last_ns - seen.first_ns) / 4, NS_PER_S);
}

bool vm_may_trust(const struct vm *vm, struct sighting seen)
{
	return seen.first_ns <= vm->sample_ns ||
	       seen.first_ns - vm->sample_ns <= margin_ns(vm, vm->sample_ns);
}

uint64_t vm_wanted_delay_ns(const struct vm *vm, uint64_t now_ns)
{
	if (now_ns <= vm->turnover_until_ns)
		return MIN(margin_ns(vm, now_ns) / 2, DISCOVERY_DELAY_NS);
	return now_ns < vm->discovery_until_ns ? DISCOVERY_DELAY_NS : UINT64_MAX;
}
