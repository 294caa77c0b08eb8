/*
 * tcmalloc gives each sampled block a Span of its own, and keeps those in a list. Its list
 * functions are exported, so a stripped library works too. A Span has its `sample` bit in byte 43,
 * and at 32 a pointer to the block's size. Its address identifies the block.
 */
#include "lib/analysis/allocators/tcmalloc.h"

#include "lib/probe/func/body.h"

enum {
	/* The minor versions of gperftools 2 whose Span is known to be as above. */
	OLDEST_GPERFTOOLS = 7,
	NEWEST_GPERFTOOLS = 18,
	LONGEST_RUN = 8, /* in instructions, from a use of the `sample` bit to the call */
};

/* True also if the linker has dropped tc_version() and its text. */
static bool is_known_gperftools(const struct elf_file *file)
{
	static const char start[] = "gperftools 2.";
	struct bytes data = elf_file_section_bytes(file, ".rodata");
	const char *found = data.size ? memmem(data.data, data.size, start, strlen(start)) : NULL;
	struct cursor c = cursor_of(data);

	if (!found)
		return true;
	cursor_take(&c, found - (const char *)data.data + strlen(start), 1);

	unsigned long minor = strtoul(cursor_string(&c), NULL, 10);

	return minor >= OLDEST_GPERFTOOLS && minor <= NEWEST_GPERFTOOLS;
}

/* Without its symbol, the table is somewhere in the library's .bss. */
static struct code_range find_class_data(const struct sampler_search *s)
{
	struct code_range range = { 0 };
	GElf_Sym symbol;

	if (search_by_suffix(s, "8tcmalloc6Static8sizemap_E", &symbol))
		return (struct code_range){ symbol.st_value, symbol.st_value + symbol.st_size };
	vec_for(segment, &s->image->object->file->segments)
		if (segment->p_type == PT_LOAD && segment->p_memsz > segment->p_filesz)
			range = (struct code_range){ segment->p_vaddr + segment->p_filesz,
						     segment->p_vaddr + segment->p_memsz };
	return range;
}

/* Follows the path on which the bit is set, for a few instructions. */
static struct insn next_call(struct image *image, uint64_t elf_addr)
{
	enum {
		IF_NOT_ZERO = 5
	};
	struct insn insn = image_insn(image, elf_addr);

	for (int i = 0; i < LONGEST_RUN && insn.flow != FLOW_CALL && insn_continues(&insn); i++) {
		bool is_taken = insn.flow == FLOW_JUMP && insn.test.condition == IF_NOT_ZERO;

		insn = image_insn(image, is_taken ? insn.target : insn_end(&insn));
	}
	return insn;
}

static bool calls(const struct sampler_search *s, struct insn insn, uint64_t callee)
{
	SCOPED(drop_vec) code_locations targets = { 0 };
	struct object_function caller;

	insn.flow = insn.is_direct ? FLOW_JUMP : FLOW_INDIRECT;
	return images_follow(s->images, s->image, &insn, &targets) &&
	       targets.items[0].elf_addr == callee &&
	       object_find_function(s->image->object, insn.addr, &caller) &&
	       range_has_instruction(s->image, caller.range, insn.addr);
}

/*
 * The list functions also move all other Spans, thousands of times a second. So this looks for the
 * calls that follow `orb $4,43(REGISTER)` or `testb $4,43(REGISTER)`, as in optimised x86-64 code.
 * If there are none, the function itself is probed, and only the filter drops the other Spans.
 */
static void find_calls(const struct sampler_search *s, uint64_t callee, struct sampler_probe *out)
{
	static const uint8_t operands[] = { 43, 4 };
	const struct elf_file *file = s->image->object->file;
	GElf_Shdr header;

	if (file->header.e_machine != EM_X86_64 || !elf_file_section(file, ".text", &header))
		return;

	struct bytes text = elf_file_section_bytes(file, ".text");
	const uint8_t *start = text.data, *at = start;

	while (text.size && (at = memmem(at, start + text.size - at, operands, sizeof(operands)))) {
		at += sizeof(operands);

		struct insn insn = next_call(s->image, header.sh_addr + (at - start));

		if (insn.flow == FLOW_CALL && insn.probing != PROBING_UNSAFE &&
		    calls(s, insn, callee))
			vec_push(&out->calls, insn.addr);
	}
}

bool tcmalloc_examine(struct heap_sampler *out, const struct sampler_search *s)
{
	GElf_Sym rate;

	if (!search_by_suffix(s, TCMALLOC_MARK, &rate))
		return false;

	uint64_t prepend = search_address(s, "_ZN8tcmalloc", "11DLL_PrependEPNS_4SpanES1_");
	uint64_t remove = search_address(s, "_ZN8tcmalloc", "10DLL_RemoveEPNS_4SpanE");

	out->kind = SAMPLER_TCMALLOC;
	out->name = "tcmalloc";
	if (!is_known_gperftools(s->image->object->file) || !prepend || !remove) {
		out->advice = xasprintf("its own sampling needs gperftools 2.%d to 2.%d",
					OLDEST_GPERFTOOLS, NEWEST_GPERFTOOLS);
		return true;
	}
	/* libtcmalloc_minimal has the variable, but neither samples nor takes stacks. */
	if (!search_address(s, "", "_Z13GetStackTracePPvii")) {
		out->advice = xstrdup("its minimal build cannot sample; use libtcmalloc instead");
		return true;
	}
	out->rate_addr = rate.st_value;
	out->mean = heap_sampler_mean(
		out->kind,
		s->command ? strtoull(search_setting(s, "TCMALLOC_SAMPLE_PARAMETER"), NULL, 10)
			   : search_read_lowest(s, out->rate_addr, 8));
	if (!out->mean) {
		out->advice = xstrdup(
			"its own sampling is off; start the target with TCMALLOC_SAMPLE_PARAMETER=524288");
		return true;
	}
	out->allocated.event = xstrdup(
		"func:tcmalloc::DLL_Prepend(size=+0(+32(arg2)):u64,address=arg2:x64,bits=+43(arg2):u8,rate=arg1:u64)");
	out->freed.event = xstrdup(
		"func:tcmalloc::DLL_Remove(address=arg1:x64,bits=+43(arg1):u8)/call-graph=none/");
	out->filter = "bits & 4";
	out->class_data = find_class_data(s);
	find_calls(s, prepend, &out->allocated);
	find_calls(s, remove, &out->freed);
	return true;
}
