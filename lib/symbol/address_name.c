#include "lib/symbol/address_name.h"

#include "lib/symbol/demangle.h"

#include <inttypes.h>

static bool add_symbol(struct buffer *out, struct bytes symbol, uint64_t offset)
{
	SCOPED(drop_memory) char *name = xstrndup(symbol.data, symbol.size);

	demangle(out, name);
	if (offset)
		buffer_printf(out, "+0x%" PRIx64, offset);
	return true;
}

bool address_name_add(struct buffer *out, struct object *object, uint64_t elf_addr)
{
	struct object_function function;

	if (object_find_function(object, elf_addr, &function) && function.name.size)
		return add_symbol(out, function.name, elf_addr - function.range.start);

	const struct elf_variable *variable = object_find_variable(object, elf_addr);

	return variable &&
	       add_symbol(out, (struct bytes){ variable->name, strcspn(variable->name, "@") },
			  elf_addr - variable->start);
}
