#include "lib/profile/late_names.h"

#include "lib/base/buffer.h"

struct jit_table *late_names_table(struct late_names *late, uint32_t pid, uint64_t since_ns)
{
	struct late_program *first = map_get_pointer(&late->programs, pid), *program = first;

	while (program && program->since_ns != since_ns)
		program = program->same_pid;
	if (!program) {
		program = xmalloc(sizeof(*program));
		*program = (struct late_program){ .pid = pid,
						  .since_ns = since_ns,
						  .same_pid = first };
		map_put_pointer(&late->programs, pid, program);
	}
	return &program->table;
}

void late_names_clear(struct late_names *late)
{
	map_for(slot, &late->programs) {
		for (struct late_program *program = slot->pointer, *next; program; program = next) {
			next = program->same_pid;
			jit_table_release(&program->table);
			free(program);
		}
	}
	map_release(&late->programs);
}

uint32_t jit_frame(struct tables *tables, const struct jit_table *table,
		   const struct jit_symbol *symbol, uint64_t addr)
{
	struct module module = { .path = tables_add_text(tables, "[jit]"),
				 .kind = MODULE_ANONYMOUS };
	struct bytes name = jit_symbol_name(table, symbol);
	SCOPED(buffer_release) struct buffer with_line = { 0 };
	const char *file;
	uint32_t line = jit_symbol_line(table, symbol, addr, &file);

	if (line) {
		buffer_add(&with_line, name.data, name.size);
		buffer_printf(&with_line, "%c%u %s", 0, line, file);
		name = buffer_bytes(&with_line);
	}

	struct function function = { symbol->start, table_add(&tables->modules, &module),
				     interner_add(&tables->strings, name) };

	return table_add(&tables->frames, &(struct frame){ table_add(&tables->functions, &function),
							   addr - symbol->start });
}

uint32_t jit_function_line(const struct tables *tables, const struct function *function,
			   const char **file)
{
	struct cursor c = cursor_of(tables_string(tables, function->name));
	char *end;

	cursor_string(&c);
	if (!cursor_more(&c) || tables_module(tables, function->module)->kind != MODULE_ANONYMOUS)
		return 0;

	uint32_t line = strtoul((const char *)c.pos, &end, 10);

	*file = end + (*end == ' ');
	return line;
}

static const struct jit_table *table_at(const struct late_names *late, uint32_t pid,
					uint64_t time_ns)
{
	const struct late_program *best = NULL;

	for (const struct late_program *p = map_get_pointer(&late->programs, pid); p;
	     p = p->same_pid)
		if (p->since_ns <= time_ns && (!best || p->since_ns > best->since_ns))
			best = p;
	return best ? &best->table : NULL;
}

static bool is_nameless_jit(const struct tables *tables, uint32_t frame)
{
	return !tables_frame_function(tables, frame)->name &&
	       tables_frame_module(tables, frame)->kind == MODULE_ANONYMOUS;
}

uint32_t late_namer_apply(struct late_namer *n, uint32_t stack, uint32_t pid, uint64_t time_ns)
{
	const struct jit_table *table = table_at(n->late, pid, time_ns);
	bool is_settled = true;

	if (!table || !table->symbols.count)
		return stack;
	n->nodes.count = 0;
	for (; stack && !*vec_at(&n->is_settled, stack);
	     stack = tables_stack(n->tables, stack)->caller)
		vec_push(&n->nodes, stack);
	while (n->nodes.count) {
		uint32_t node = n->nodes.items[--n->nodes.count];
		uint32_t frame = tables_stack(n->tables, node)->frame;

		if (is_nameless_jit(n->tables, frame)) {
			uint64_t addr = tables_frame_address(n->tables, frame);
			const struct jit_symbol *symbol = jit_table_find(table, addr, time_ns);

			frame = symbol ? jit_frame(n->tables, table, symbol, addr) : frame;
			is_settled = false;
		}
		*vec_at(&n->is_settled, node) = is_settled;
		stack = is_settled ? node : tables_push_frame(n->tables, stack, frame);
	}
	return stack;
}

void late_namer_release(struct late_namer *n)
{
	vec_release(&n->is_settled);
	vec_release(&n->nodes);
}
