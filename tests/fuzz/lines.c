/* A DWARF line program. */
#include "lib/symbol/lines.h"
#include "tests/fuzz/fuzz.h"

void fuzz(struct bytes input)
{
	SCOPED(line_table_release) struct line_table table = { 0 };

	line_table_read(&table, input, 2);
	vec_for(sequence, &table.sequences) {
		const struct line_row *row = line_table_find(&table, sequence->start);

		REQUIRE(row && row->elf_addr == sequence->start);
		row = line_table_find(&table, sequence->end - 1);
		REQUIRE(!row || row->elf_addr < sequence->end);
	}
}
