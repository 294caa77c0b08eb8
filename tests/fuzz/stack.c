/*
 * Takes the input as registers and stack bytes, unwinds them through the real C library, the loader
 * and the Go program among the seeds, and searches them for scope labels. Random words would seldom
 * be valid pointers, so a word's top byte can turn it into an address in one of those files, an
 * address in the stack, or a scope's magic number.
 */
#include "lib/arch/host.h"
#include "lib/include/prof/labels.h"
#include "lib/label/scope.h"
#include "lib/runtime/runtimes.h"
#include "tests/fuzz/fuzz.h"

#include <dlfcn.h>
#include <sys/auxv.h>

#define STACK_ADDR UINT64_C(0x7ffc00000000)

enum {
	TAG_CODE = 0xc0,
	TAG_STACK = 0x50,
	TAG_SCOPE = 0x5c,
};

static struct object_store store;
static struct address_space *space;
static struct runtimes *runtimes;
static struct unwinder *unwinders[2];

static void map_file(const char *path)
{
	SCOPED(drop_memory) char *real = realpath(path, NULL);
	struct object *object = fuzz_object(&store, real ?: path);
	uint64_t bias = (uint64_t)object->id << 32;

	REQUIRE(object_is_readable(object));
	vec_for(segment, &object->file->segments)
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
			space_map(&space,
				  (struct mapping){ bias + segment->p_vaddr,
						    bias + segment->p_vaddr + segment->p_filesz,
						    bias, object });
}

static void prepare(void)
{
	Dl_info library, loader;

	REQUIRE(dladdr((void *)getauxval, &library) && dladdr((void *)getauxval(AT_BASE), &loader));
	space = space_new();
	map_file(library.dli_fname);
	map_file(loader.dli_fname);
	map_file("seeds/object/go");
	runtimes = runtimes_new(&(struct runtime_context){ .objects = &store });
	unwinders[0] = runtimes_new_unwinder(runtimes, UNWINDER_RULES);
	unwinders[1] = runtimes_new_unwinder(runtimes, UNWINDER_LIBUNWIND);
}

static uint64_t expand(uint64_t word, uint64_t own_addr)
{
	const struct mapping *mapping =
		&space->mappings.items[(word >> 48 & 0xff) % space->mappings.count];

	switch (word >> 56) {
	case TAG_CODE:
		return mapping->start + (uint32_t)word % (mapping->end - mapping->start);
	case TAG_STACK:
		return STACK_ADDR + (word & 0x3f8);
	case TAG_SCOPE:
		return PROF_SCOPE_MAGIC ^ own_addr;
	default:
		return word;
	}
}

static void walk(struct unwinder *unwinder, const struct user_state *state)
{
	SCOPED(scopes_release) struct scopes scopes = { 0 };
	SCOPED(drop_vec) field_list labels = { 0 };
	struct unwound unwound = unwind(unwinder, space, state);

	REQUIRE(unwound.end < STACK_END_COUNT);
	for (size_t i = 0; i < unwound.depth; i++)
		REQUIRE(!unwound.frames[i].mapping ||
			unwound.frames[i].mapping ==
				space_find(space, unwound.frames[i].runtime_addr));
	scopes_read(&scopes, state->stack, &unwound, &labels);
	fuzz_touch_fields(&labels);
}

void fuzz(struct bytes input)
{
	struct user_state state = { .machine = HOST_MACHINE,
				    .regs_mask = HOST_SAMPLE_REGS,
				    .stack_full = input.size & 1 };
	size_t count = input.size / 8, regs = __builtin_popcountll(state.regs_mask);

	if (count < regs)
		return;
	if (!space)
		prepare();

	SCOPED(drop_memory) uint64_t *words = xcopy(input.data, input.size);

	for (size_t i = 0; i < count; i++)
		words[i] = expand(words[i], STACK_ADDR + 8 * (i - regs));
	state.regs = (struct bytes){ words, 8 * regs };
	state.stack = (struct bytes){ words + regs, input.size - 8 * regs };
	if (input.size & 2)
		state.chain = state.extra_memory =
			(struct bytes){ words + regs, 8 * (count - regs) };
	/* A stale or damaged piece may claim any address and size. */
	if (input.size & 4)
		state.extra_memory = state.stack;
	state.runtime_keeps_fp = input.size & 8;
	walk(unwinders[input.size % 8 == 4], &state);
}
