#include "lib/runtime/interpreter/codes.h"

#include "lib/runtime/interpreter/text.h"

enum {
	MAX_CURRENT_BYTES = 32 << 20,
	NAME_FIELDS = 1 << FIELD_NAME | 1 << FIELD_FILE | 1 << FIELD_CLASS,
};

struct description {
	struct code_description head;
	struct bytes fields[CODE_FIELDS];
};

static void code_free(struct code *code)
{
	if (!code)
		return;
	free(code->name);
	free(code->file);
	vec_release(&code->lines);
	free(code);
}

static void release_map(struct map *codes)
{
	map_for(slot, codes)
		code_free(slot->pointer);
	map_release(codes);
}

void codes_release(struct codes *codes)
{
	release_map(&codes->current);
	release_map(&codes->older);
}

static bool take_description(struct cursor *c, struct description *out)
{
	const void *head = cursor_take(c, 1, sizeof(out->head));
	uint64_t size = 0;

	if (!head)
		return false;
	memcpy(&out->head, head, sizeof(out->head));
	for (int i = 0; i < CODE_FIELDS; i++) {
		out->fields[i] = cursor_bytes(c, out->head.sizes[i]);
		size += out->head.sizes[i];
	}
	cursor_take(c, -size % 8, 1);
	return !c->overrun;
}

/*
 * Reads the code from the process, where it may have been freed since. The result is used only if
 * it agrees with all that BPF did read. `d` then points into `storage`.
 */
static void complete(const struct codes *codes, struct description *d, uint32_t pid,
		     const struct interpreter_config *config, struct buffer *storage)
{
	SCOPED(drop_memory) struct frame_walk *w = process_walk_new(config, pid, pid);
	struct description now;

	if (!codes->language->walker->describe(w, d->head.address, d->head.owner, storage))
		return;

	struct cursor c = cursor_of(buffer_bytes(storage));

	if (!take_description(&c, &now) || now.head.first_line != d->head.first_line)
		return;
	/* The recorder cannot always find a class's name without a thread to start from. */
	if (!now.fields[FIELD_CLASS].size)
		now.fields[FIELD_CLASS] = d->fields[FIELD_CLASS];
	for (int i = 0; i < CODE_FIELDS; i++) {
		struct bytes start = now.fields[i];

		if (d->head.partial_fields >> i & 1)
			start.size = MIN(start.size, d->fields[i].size);
		if (!bytes_equal(start, d->fields[i]))
			return;
	}
	now.head.id = d->head.id;
	now.head.flags = d->head.flags;
	*d = now;
}

static struct code *code_new(const struct interpreter *language, const struct description *d)
{
	struct code *code = xcalloc(1, sizeof(*code));
	struct code_fields fields = { .first_line = d->head.first_line, .flags = d->head.flags };
	struct buffer texts[FIELD_LINES] = { 0 }, name = { 0 };
	bool has_names = true;

	for (int i = 0; i < FIELD_LINES; i++) {
		bool is_partial = d->head.partial_fields >> i & 1;

		wide_text_to_utf8(&texts[i], d->fields[i], d->head.widths[i]);
		buffer_add_text(&texts[i], is_partial ? "..." : "");
		fields.fields[i] = bytes_of(buffer_text(&texts[i]));
		has_names &= !is_partial || d->fields[i].size;
	}
	fields.fields[FIELD_LINES] = d->fields[FIELD_LINES];
	fields.fields[FIELD_LINE_INDEX] = d->fields[FIELD_LINE_INDEX];
	code->first_line = d->head.first_line;
	if (has_names) {
		language->format_name(&fields, &name);
		code->name = xstrdup(buffer_text(&name));

		struct bytes path =
			(language->source_path ?: bytes_of)(buffer_text(&texts[FIELD_FILE]));

		code->file = xstrndup(path.data, path.size);
	}
	if (language->decode_lines && !(d->head.partial_fields & ~NAME_FIELDS))
		language->decode_lines(&fields, &code->lines);
	for (int i = 0; i < FIELD_LINES; i++)
		buffer_release(&texts[i]);
	buffer_release(&name);
	return code;
}

static void keep(struct codes *codes, uint64_t id, struct code *code)
{
	map_put_pointer(&codes->current, id, code);
	codes->current_bytes += sizeof(*code) + code->lines.capacity * sizeof(struct code_line) +
				(code->name ? strlen(code->name) + strlen(code->file) : 0);
}

void codes_add(struct codes *codes, struct bytes descriptions, uint32_t pid,
	       const struct interpreter_config *config)
{
	struct cursor c = cursor_of(descriptions);
	struct description d;

	if (codes->current_bytes > MAX_CURRENT_BYTES) {
		release_map(&codes->older);
		codes->older = codes->current;
		codes->current = (struct map){ 0 };
		codes->current_bytes = 0;
		if (codes->described)
			memset(codes->described, 0, DESCRIBED_SLOTS * sizeof(*codes->described));
	}
	while (take_description(&c, &d)) {
		SCOPED(buffer_release) struct buffer storage = { 0 };

		if (map_get(&codes->current, d.head.id))
			continue;
		if (d.head.partial_fields && config)
			complete(codes, &d, pid, config, &storage);
		keep(codes, d.head.id, code_new(codes->language, &d));
	}
}

struct code *codes_find(struct codes *codes, uint64_t id)
{
	struct code *code = map_get_pointer(&codes->current, id);

	if (!code && (code = map_get_pointer(&codes->older, id))) {
		map_remove(&codes->older, id);
		keep(codes, id, code);
	}
	if (!code && codes->described)
		codes->described[id % DESCRIBED_SLOTS] = 0;
	return code && code->name ? code : NULL;
}

uint32_t codes_frame(const struct codes *codes, struct tables *tables, struct code *code,
		     uint32_t position)
{
	if (!code->function || code->generation != tables->generation) {
		struct module module = { .path = tables_add_text(tables, code->file),
					 .kind = codes->language->kind };
		struct function function = { .start = code->first_line,
					     .module = table_add(&tables->modules, &module),
					     .name = tables_add_text(tables, code->name) };

		code->function = table_add(&tables->functions, &function);
		code->generation = tables->generation;
	}

	const struct code_line *entry = vec_floor(&code->lines, position);
	uint32_t line = !codes->language->decode_lines ? position : entry ? entry->line : 0;

	return table_add(&tables->frames,
			 &(struct frame){ code->function, position == NO_POSITION ? 0 : line });
}
