/* Perf maps and jitdumps, which give the same names wherever a read happens to end. */
#include "lib/runtime/jit/formats.h"

#include "tests/fuzz/fuzz.h"

static void parse(struct jit_table *table, struct bytes input, size_t first_read)
{
	SCOPED(jit_dump_release) struct jit_dump dump = { .has_our_clock = true };
	bool is_dump = input.size && *(const char *)input.data == 'D';
	size_t used = 0;

	for (size_t end = first_read, reads = 0; reads < 2; end = input.size, reads++) {
		struct bytes piece = { (const char *)input.data + used, end - used };

		used += is_dump ? jit_dump_parse(&dump, table, piece)
				: jit_map_parse(table, piece, 1);
		REQUIRE(used <= end);
	}
}

void fuzz(struct bytes input)
{
	SCOPED(jit_table_release) struct jit_table whole = { 0 }, split = { 0 };

	parse(&whole, input, input.size);
	parse(&split, input, input.size / 2);
	REQUIRE(whole.symbols.count == split.symbols.count);
	vec_for(symbol, &whole.symbols) {
		const struct jit_symbol *found =
			jit_table_find(&split, symbol->start + symbol->size - 1, symbol->time_ns);

		REQUIRE(found);
		fuzz_touch(jit_symbol_name(&split, found));
	}
}
