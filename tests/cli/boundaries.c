/*
 * Usage: boundaries FILE
 * Prints "START END" for each function in the file's .text, and then the address of each of its
 * instructions, as prof annotate --asm finds them.
 */
#include "lib/arch/format.h"
#include "lib/query/asm/code.h"

#include <inttypes.h>

static void print_function(struct object *object, uint64_t start)
{
	SCOPED(machine_code_release) struct machine_code code = { 0 };

	error_free(machine_code_of_object(&code, object, start));
	printf("%" PRIx64 " %" PRIx64 "\n", code.start, code.start + code.bytes.size);
	for (struct cursor c = cursor_of(code.bytes); c.left;) {
		uint64_t addr = code.start + code.bytes.size - c.left;

		printf("%" PRIx64 "\n", addr);
		cursor_take(&c,
			    insn_format(code.machine, (struct bytes){ c.pos, c.left }, addr).size,
			    1);
	}
}

int main(int argc, char **argv)
{
	struct object *object = xcalloc(1, sizeof(*object));
	struct object_function function;
	GElf_Shdr text;

	object->identity.path = xstrdup(argv[argc - 1]);
	object->file = elf_file_open(object->identity.path);

	bool has_text = object->file && elf_file_section(object->file, ".text", &text);

	for (uint64_t at = has_text ? text.sh_addr : 0;
	     has_text && at < text.sh_addr + text.sh_size;) {
		if (!object_find_function(object, at, &function) || function.range.start != at) {
			at++;
			continue;
		}
		at = function.range.end;
		print_function(object, function.range.start);
	}
	object_free(object);
	return !has_text;
}
