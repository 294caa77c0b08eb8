#include "lib/profile/jit_table.h"

#include "lib/base/buffer.h"
#include <zlib.h>

enum {
	SMALLEST_CLASS = 8,
	LARGEST_CLASS = 31,
	LONGEST_NAME = 4096,
};

static uint64_t bucket_key(unsigned int width, uint64_t index)
{
	return index << SMALLEST_CLASS | width;
}

void jit_table_add_described(struct jit_table *t, uint64_t start, uint64_t size, uint64_t time_ns,
			     struct bytes name, struct bytes lines, struct bytes eh_frame)
{
	if (!size || !name.size || size > UINT64_C(1) << LARGEST_CLASS || start + size < start)
		return;

	unsigned int width = SMALLEST_CLASS;

	while (size > UINT64_C(1) << width)
		width++;

	uint64_t key = bucket_key(width, start >> width);
	SCOPED(buffer_release) struct buffer cut = { 0 };

	/* Append a CRC, so that names which differ only in the truncated part stay distinct. */
	if (name.size > LONGEST_NAME) {
		buffer_add(&cut, name.data, LONGEST_NAME - strlen("...01234567"));
		buffer_printf(&cut, "...%08lx", crc32_z(0, name.data, name.size));
		name = buffer_bytes(&cut);
	}
	vec_push(&t->symbols,
		 (struct jit_symbol){ start, time_ns, size, interner_add(&t->names, name),
				      interner_add(&t->names, lines),
				      interner_add(&t->names, eh_frame), map_get(&t->buckets, key),
				      false });
	map_put(&t->buckets, key, t->symbols.count);
	t->classes |= UINT64_C(1) << width;
}

void jit_table_add(struct jit_table *t, uint64_t start, uint64_t size, uint64_t time_ns,
		   struct bytes name)
{
	jit_table_add_described(t, start, size, time_ns, name, bytes_of(""), bytes_of(""));
}

void jit_table_copy(struct jit_table *t, const struct jit_table *from,
		    const struct jit_symbol *symbol)
{
	jit_table_add_described(t, symbol->start, symbol->size, symbol->time_ns,
				jit_symbol_name(from, symbol),
				interner_get(&from->names, symbol->lines), bytes_of(""));
}

uint32_t jit_symbol_line(const struct jit_table *t, const struct jit_symbol *symbol, uint64_t addr,
			 const char **file)
{
	struct cursor c = cursor_of(interner_get(&t->names, symbol->lines));
	size_t low = 0, high = cursor_u32(&c);
	const struct jit_line *lines = cursor_take(&c, high, sizeof(*lines));

	while (lines && low < high) {
		size_t middle = low + (high - low) / 2;

		if (lines[middle].offset <= addr - symbol->start)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return 0;
	cursor_take(&c, lines[low - 1].file, 1);
	*file = cursor_string(&c);
	return **file ? lines[low - 1].line : 0;
}

void jit_table_release(struct jit_table *t)
{
	vec_release(&t->symbols);
	interner_release(&t->names);
	map_release(&t->buckets);
}

/*
 * A symbol of class N is at most 1 << N bytes long, so if it covers `addr`, it starts in bucket
 * addr >> N or in the one before.
 */
struct jit_symbol *jit_search_next(struct jit_search *s)
{
	for (;;) {
		while (s->next) {
			struct jit_symbol *symbol = &s->table->symbols.items[s->next - 1];

			s->next = symbol->next;
			if (s->addr - symbol->start < symbol->size)
				return symbol;
		}

		unsigned int width = SMALLEST_CLASS + s->buckets_visited / 2,
			     back = s->buckets_visited++ % 2;

		if (!(s->table->classes >> width))
			return NULL;
		if (s->table->classes >> width & 1)
			s->next = map_get(&s->table->buckets,
					  bucket_key(width, (s->addr >> width) - back));
	}
}

static bool is_better(const struct jit_symbol *a, const struct jit_symbol *b, uint64_t time_ns)
{
	if (a->time_ns == b->time_ns)
		return a > b;
	return a->time_ns > b->time_ns ? a->time_ns <= time_ns : b->time_ns > time_ns;
}

const struct jit_symbol *jit_table_find(const struct jit_table *table, uint64_t addr,
					uint64_t time_ns)
{
	struct jit_search search = jit_search_of(table, addr);
	const struct jit_symbol *best = NULL;

	for (const struct jit_symbol *symbol; (symbol = jit_search_next(&search));)
		if (!best || is_better(symbol, best, time_ns))
			best = symbol;
	return best;
}

static bool is_replaced_at(const struct jit_table *table, const struct jit_symbol *symbol,
			   uint64_t addr, uint64_t time_ns)
{
	struct jit_search search = jit_search_of(table, addr);

	for (const struct jit_symbol *other; (other = jit_search_next(&search));)
		if (other->time_ns <= time_ns &&
		    (other->time_ns == symbol->time_ns ? other > symbol
						       : other->time_ns > symbol->time_ns))
			return true;
	return false;
}

/* Newer code at both its start and its middle shows that a symbol is dead. */
void jit_table_prune(struct jit_table *table, uint64_t time_ns)
{
	struct jit_table kept = { 0 };

	vec_for(s, &table->symbols) {
		if (is_replaced_at(table, s, s->start, time_ns) &&
		    is_replaced_at(table, s, s->start + s->size / 2, time_ns))
			continue;
		jit_table_add_described(&kept, s->start, s->size, s->time_ns,
					jit_symbol_name(table, s),
					interner_get(&table->names, s->lines),
					interner_get(&table->names, s->eh_frame));
		if (kept.symbols.count)
			vec_last(&kept.symbols).marked = s->marked;
	}
	jit_table_release(table);
	*table = kept;
}
