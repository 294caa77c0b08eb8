/* JIT symbol tables against a plain list, and their parsers on cut and damaged input. */
#include "lib/base/buffer.h"
#include "lib/runtime/jit/formats.h"
#include "tests/unit/check.h"

static const char *name_at(const struct jit_table *table, uint64_t addr, uint64_t time_ns)
{
	const struct jit_symbol *symbol = jit_table_find(table, addr, time_ns);

	return symbol ? jit_symbol_name(table, symbol).data : "";
}

TEST(the_table_finds_what_a_search_of_every_symbol_finds)
{
	SCOPED(jit_table_release) struct jit_table table = { 0 };
	const uint64_t count = 500, space = 1 << 20;

	for (uint64_t i = 1; i <= count; i++)
		jit_table_add(&table, hash_u64(i) % space, 1 + hash_u64(~i) % (1U << i % 16), i,
			      bytes_of("f"));
	for (uint64_t addr = 0; addr < space; addr += 97) {
		uint64_t time_ns = hash_u64(addr) % count;
		const struct jit_symbol *expected = NULL;

		vec_for(symbol, &table.symbols)
			if (addr - symbol->start < symbol->size &&
			    (!expected || symbol->time_ns <= time_ns))
				expected = symbol;
		assert_ptr_equal(jit_table_find(&table, addr, time_ns), expected);
	}
}

TEST(a_map_gives_its_sound_whole_lines)
{
	SCOPED(jit_table_release) struct jit_table table = { 0 };
	const char text[] = "100 10 a b\n\n0x0200 0x10 java\nzz 10 bad\n300 0 empty\n400 10\n"
			    "10000000000000500 10 wraps\n100 8 newer\n600 10 unfini";

	assert_int_equal(jit_map_parse(&table, bytes_of(text), 0),
			 strlen(text) - strlen("600 10 unfini"));
	assert_int_equal(table.symbols.count, 3);
	assert_string_equal(name_at(&table, 0x107, 0), "newer");
	assert_string_equal(name_at(&table, 0x10f, 0), "a b");
	assert_string_equal(name_at(&table, 0x110, 0), "");
	assert_string_equal(name_at(&table, 0x200, 0), "java");
}

static void add_record(struct buffer *out, uint32_t kind, uint64_t time_ns, const uint64_t *words,
		       size_t size, const char *name)
{
	buffer_add_uint(out, kind, 4);
	buffer_add_uint(out, 16 + size + strlen(name) + 1, 4);
	buffer_add_uint(out, time_ns, 8);
	buffer_add(out, words, size);
	buffer_add(out, name, strlen(name) + 1);
}

/* "old" is loaded at 0x100 and moved to 0x200, and then "new" is loaded at 0x100. */
static void make_dump(struct buffer *out)
{
	const uint32_t header[10] = { 0x4a695444, 1, sizeof(header) };
	const uint64_t load[] = { 0, 0x100, 0x100, 0x10, 1 },
		       move[] = { 0, 0x200, 0x100, 0x200, 0x10, 1 };

	buffer_add(out, header, sizeof(header));
	add_record(out, 4, 10, load, sizeof(load), "unwind tables");
	add_record(out, 0, 10, load, sizeof(load), "old");
	add_record(out, 1, 20, move, sizeof(move), "");
	add_record(out, 0, 30, load, sizeof(load), "new");
}

TEST(a_jitdump_reads_the_same_wherever_it_is_split)
{
	SCOPED(buffer_release) struct buffer file = { 0 };

	make_dump(&file);
	for (size_t split = 0; split <= file.size; split++) {
		SCOPED(jit_table_release) struct jit_table table = { 0 };
		SCOPED(jit_dump_release) struct jit_dump dump = jit_dump_start(true, 0);
		size_t used = jit_dump_parse(&dump, &table, (struct bytes){ file.data, split });

		used += jit_dump_parse(&dump, &table,
				       (struct bytes){ file.data + used, file.size - used });
		assert_int_equal(used, file.size);
		assert_string_equal(name_at(&table, 0x100, 15), "old");
		assert_string_equal(name_at(&table, 0x200, 25), "old");
		assert_string_equal(name_at(&table, 0x100, 35), "new");
	}
}

TEST(a_damaged_jitdump_is_never_read_beyond_its_end)
{
	SCOPED(buffer_release) struct buffer file = { 0 };

	make_dump(&file);
	for (size_t at = 0; at < 2 * file.size; at++) {
		SCOPED(jit_table_release) struct jit_table table = { 0 };
		SCOPED(drop_memory) uint8_t *copy = xcopy(file.data, file.size);
		SCOPED(jit_dump_release) struct jit_dump dump = { 0 };

		copy[at / 2] = at % 2 ? 0xff : 0;
		assert_in_range(jit_dump_parse(&dump, &table, (struct bytes){ copy, file.size }), 0,
				file.size);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_table_finds_what_a_search_of_every_symbol_finds),
		cmocka_unit_test(a_map_gives_its_sound_whole_lines),
		cmocka_unit_test(a_jitdump_reads_the_same_wherever_it_is_split),
		cmocka_unit_test(a_damaged_jitdump_is_never_read_beyond_its_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
