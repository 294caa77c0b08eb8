#include "lib/file/entries.h"

struct encoder {
	const struct tables *tables;
	struct buffer columns[TABLE_COLUMNS];
	uint32_t highest;
};

struct decoder {
	struct tables *tables;
	struct renumbering *numbers;
	struct cursor columns[TABLE_COLUMNS];
	uint64_t highest;
	struct buffer scratch;
};

static void put(struct encoder *e, int column, uint64_t number)
{
	buffer_add_varint(&e->columns[column], number);
}

static uint64_t get(struct decoder *d, int column)
{
	return cursor_varint(&d->columns[column]);
}

static uint64_t get_below(struct decoder *d, int column, uint64_t limit)
{
	uint64_t number = get(d, column);

	d->columns[column].overrun |= number >= limit;
	return number < limit ? number : 0;
}

static uint32_t get_number(struct decoder *d, int column, enum section_kind kind)
{
	return renumber(d->numbers, kind, get(d, column));
}

static uint32_t get_reference(struct decoder *d, int column, enum section_kind kind)
{
	return renumber(d->numbers, kind, reference_get(&d->columns[column], &d->highest));
}

static void encode_string(struct encoder *e, uint32_t id)
{
	struct bytes text = tables_string(e->tables, id);

	put(e, 0, text.size);
	buffer_add(&e->columns[1], text.data, text.size);
}

static uint32_t decode_string(struct decoder *d, uint32_t id UNUSED)
{
	return interner_add(&d->tables->strings, cursor_bytes(&d->columns[1], get(d, 0)));
}

static void encode_module(struct encoder *e, uint32_t id)
{
	const struct module *m = tables_module(e->tables, id);
	const uint64_t fields[] = { m->kind | (m->is_interpreter ? MODULE_IS_INTERPRETER : 0),
				    m->problem,
				    m->path,
				    m->build_id,
				    m->size,
				    m->mtime_ns };

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		put(e, 0, fields[i]);
}

static uint32_t decode_module(struct decoder *d, uint32_t id UNUSED)
{
	uint64_t kind = get(d, 0);
	struct module m = { .is_interpreter = kind == (MODULE_FILE | MODULE_IS_INTERPRETER) ||
					      kind == (MODULE_ANONYMOUS | MODULE_IS_INTERPRETER) };

	kind -= m.is_interpreter ? MODULE_IS_INTERPRETER : 0;
	d->columns[0].overrun |= kind >= MODULE_KIND_COUNT;
	m.kind = kind < MODULE_KIND_COUNT ? kind : MODULE_FILE;
	m.problem = get_below(d, 0, OBJECT_NOT_ELF + 1);
	m.path = get_number(d, 0, SECTION_STRINGS);
	m.build_id = get_number(d, 0, SECTION_STRINGS);
	m.size = get(d, 0);
	m.mtime_ns = get(d, 0);
	return table_add(&d->tables->modules, &m);
}

static void encode_function(struct encoder *e, uint32_t id)
{
	const struct function *f = tables_function(e->tables, id);

	put(e, 0, f->module);
	reference_put(&e->columns[0], &e->highest, f->name);
	put(e, 1, f->start);
}

static uint32_t decode_function(struct decoder *d, uint32_t id UNUSED)
{
	struct function f;

	f.module = get_number(d, 0, SECTION_MODULES);
	f.name = get_reference(d, 0, SECTION_STRINGS);
	f.start = get(d, 1);
	return table_add(&d->tables->functions, &f);
}

static void encode_frame(struct encoder *e, uint32_t id)
{
	reference_put(&e->columns[0], &e->highest, tables_frame(e->tables, id)->function);
	put(e, 1, tables_frame(e->tables, id)->offset);
}

static uint32_t decode_frame(struct decoder *d, uint32_t id UNUSED)
{
	struct frame f;

	f.function = get_reference(d, 0, SECTION_FUNCTIONS);
	f.offset = get(d, 1);
	return table_add(&d->tables->frames, &f);
}

static void encode_stack(struct encoder *e, uint32_t id)
{
	const struct stack_node *node = tables_stack(e->tables, id);

	put(e, 0, node->caller ? id - node->caller : 0);
	reference_put(&e->columns[1], &e->highest, node->frame);
}

static uint32_t decode_stack(struct decoder *d, uint32_t id)
{
	uint64_t distance = get_below(d, 0, id);
	uint32_t caller = distance ? renumber(d->numbers, SECTION_STACKS, id - distance) : 0;

	return tables_push_frame(d->tables, caller, get_reference(d, 1, SECTION_FRAMES));
}

static void encode_thread(struct encoder *e, uint32_t id)
{
	const struct thread_name *t = tables_thread(e->tables, id);

	put(e, 0, t->pid);
	buffer_add_zigzag(&e->columns[1], (int64_t)t->tid - t->pid);
	put(e, 1, t->comm);
	put(e, 1, t->cgroup);
}

static uint32_t decode_thread(struct decoder *d, uint32_t id UNUSED)
{
	struct thread_name t = { 0 };

	t.pid = get(d, 0);
	t.tid = t.pid + (uint32_t)cursor_zigzag(&d->columns[1]);
	t.comm = get_number(d, 1, SECTION_STRINGS);
	t.cgroup = get_number(d, 1, SECTION_STRINGS);
	return table_add(&d->tables->threads, &t);
}

static void encode_set(struct encoder *e, uint32_t id)
{
	struct values set = tables_set(e->tables, id);

	put(e, 0, set.count);
	for (const struct value *v = set.items; v < set.items + set.count; v++) {
		put(e, 0, v->key);
		put(e, 0, v->kind << 1 | v->cut);
		if (v->kind == VALUE_TEXT)
			reference_put(&e->columns[1], &e->highest, v->bits);
		else if (v->kind != VALUE_NULL)
			buffer_add_zigzag(&e->columns[1], (int64_t)v->bits);
	}
}

static uint32_t decode_set(struct decoder *d, uint32_t id UNUSED)
{
	d->scratch.size = 0;
	for (uint64_t left = get(d, 0); left && !d->columns[0].overrun; left--) {
		struct value v = { .key = get_number(d, 0, SECTION_STRINGS) };
		uint64_t kind = get_below(d, 0, VALUE_KIND_COUNT << 1);

		v.kind = kind >> 1;
		v.cut = kind & 1;
		if (v.kind == VALUE_TEXT)
			v.bits = get_reference(d, 1, SECTION_STRINGS);
		else if (v.kind != VALUE_NULL)
			v.bits = cursor_zigzag(&d->columns[1]);
		buffer_add(&d->scratch, &v, sizeof(v));
	}
	return interner_add(&d->tables->sets, buffer_bytes(&d->scratch));
}

static void encode_layout(struct encoder *e, uint32_t id)
{
	struct bytes bytes = interner_get(&e->tables->layouts, id);
	const struct region *regions = bytes.data;
	size_t count = bytes.size / sizeof(*regions);

	put(e, 0, count);
	for (const struct region *r = regions; r < regions + count; r++) {
		put(e, 0, r->module);
		put(e, 0, r->end - r->start);
		put(e, 0, r->start - r->bias);
		put(e, 1, r->start);
	}
}

static uint32_t decode_layout(struct decoder *d, uint32_t id UNUSED)
{
	d->scratch.size = 0;
	for (uint64_t left = get(d, 0); left && !d->columns[0].overrun; left--) {
		struct region r = { .module = get_number(d, 0, SECTION_MODULES) };

		r.start = get(d, 1);
		r.end = r.start + get(d, 0);
		r.bias = r.start - get(d, 0);
		buffer_add(&d->scratch, &r, sizeof(r));
	}
	return interner_add(&d->tables->layouts, buffer_bytes(&d->scratch));
}

static const struct codec {
	void (*encode)(struct encoder *e, uint32_t id);
	uint32_t (*decode)(struct decoder *d, uint32_t id);
} codecs[SECTION_TABLES_END] = {
	[SECTION_STRINGS] = { encode_string, decode_string },
	[SECTION_MODULES] = { encode_module, decode_module },
	[SECTION_FUNCTIONS] = { encode_function, decode_function },
	[SECTION_FRAMES] = { encode_frame, decode_frame },
	[SECTION_STACKS] = { encode_stack, decode_stack },
	[SECTION_THREADS] = { encode_thread, decode_thread },
	[SECTION_SETS] = { encode_set, decode_set },
	[SECTION_LAYOUTS] = { encode_layout, decode_layout },
};

uint32_t entries_end(const struct tables *t, enum section_kind kind)
{
	const size_t ends[SECTION_TABLES_END] = {
		[SECTION_STRINGS] = interner_end(&t->strings),
		[SECTION_MODULES] = t->modules.count,
		[SECTION_FUNCTIONS] = t->functions.count,
		[SECTION_FRAMES] = t->frames.count,
		[SECTION_STACKS] = t->stacks.count,
		[SECTION_THREADS] = t->threads.count,
		[SECTION_SETS] = interner_end(&t->sets),
		[SECTION_LAYOUTS] = interner_end(&t->layouts),
	};

	return ends[kind];
}

void entries_encode(struct buffer *out, const struct tables *tables, enum section_kind kind,
		    uint32_t first)
{
	struct encoder e = { .tables = tables };
	uint32_t end = entries_end(tables, kind);

	for (uint32_t id = first; id < end; id++)
		codecs[kind].encode(&e, id);
	buffer_add_varint(out, first);
	buffer_add_varint(out, end - first);
	for (int i = 0; i < TABLE_COLUMNS; i++) {
		buffer_add_blob(out, buffer_bytes(&e.columns[i]));
		buffer_release(&e.columns[i]);
	}
}

bool entries_decode(struct cursor *body, struct tables *tables, enum section_kind kind,
		    struct renumbering *numbers)
{
	struct decoder d = { .tables = tables, .numbers = numbers };
	uint64_t first = cursor_varint(body), count = cursor_varint(body);

	for (int i = 0; i < TABLE_COLUMNS; i++)
		d.columns[i] = cursor_of(cursor_blob(body));

	bool sound = !body->overrun && first && first <= MAX_TABLE_ENTRIES &&
		     count <= MAX_TABLE_ENTRIES - first;

	for (uint32_t id = first; sound && id < first + count; id++) {
		numbers->missed = false;

		uint32_t ours = codecs[kind].decode(&d, id);

		sound = !d.columns[0].overrun && !d.columns[1].overrun;
		*vec_at(&numbers->of[kind], id) = sound && !numbers->missed ? ours + 1 : 0;
	}
	buffer_release(&d.scratch);
	return sound;
}

void renumbering_release(struct renumbering *numbers)
{
	for (size_t i = 0; i < ARRAY_SIZE(numbers->of); i++)
		vec_release(&numbers->of[i]);
}
