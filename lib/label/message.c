#include "lib/label/message.h"

#include "lib/include/prof/labels.h"
#include "lib/probe/fetch.h"
#include "lib/symbol/field_text.h"

enum {
	TRACE_ID_SIZE = 16,
	SPAN_ID_SIZE = 8
};

/* A provider's items, as a sequence of byte strings. */
struct decoder {
	struct label_reading *reading;
	struct cursor items;
	bool failed;
	uint64_t expected_count; /* from ITEM_COUNT, or 0 */
};

static bool take_item(struct cursor *c, uint32_t *kind, struct bytes *body)
{
	*kind = cursor_u32(c);
	*body = cursor_bytes(c, cursor_u32(c));
	cursor_take(c, -body->size % 8, 1);
	return !c->overrun;
}

static struct cursor items_of(struct bytes message)
{
	struct cursor c = cursor_of(message);

	cursor_u64(&c);
	return cursor_of(cursor_bytes(&c, cursor_u64(&c)));
}

bool message_is_full(struct bytes message)
{
	return items_of(message).left >= MESSAGE_ROOM;
}

bool message_find(struct bytes message, uint64_t variable_id, struct cursor *items)
{
	struct bytes body;
	uint32_t kind;

	for (*items = items_of(message); take_item(items, &kind, &body);)
		if (kind == ITEM_VARIABLE && body.size >= sizeof(variable_id) &&
		    load_u64(body.data) == variable_id)
			return true;
	return false;
}

/* Reads constant text from its ELF file. BPF cannot read a page that has never been faulted in. */
static bool read_constant(const struct address_space *space, uint64_t runtime_addr, uint64_t size,
			  struct bytes *out)
{
	vec_for(mapping, &space->mappings) {
		if (!object_is_readable(mapping->object))
			continue;
		vec_for(segment, &mapping->object->file->segments) {
			uint64_t elf_addr = runtime_addr - mapping->bias;

			if (segment->p_type != PT_LOAD || (segment->p_flags & PF_W) ||
			    elf_addr - segment->p_vaddr >= segment->p_filesz)
				continue;
			*out = elf_file_bytes_at(mapping->object->file, elf_addr);
			size = size ?: strnlen(out->data, MIN(out->size, LONGEST_ITEM));
			if (size > out->size)
				return false;
			out->size = size;
			return true;
		}
	}
	return false;
}

/*
 * Gets the next byte string that BPF sent for this label variable. False after the last one, or if
 * BPF could not read one, which sets `failed`.
 */
static bool next_bytes(struct decoder *d, struct bytes *out)
{
	uint32_t kind;

	while (!d->failed && take_item(&d->items, &kind, out) && kind != ITEM_VARIABLE) {
		struct cursor c = cursor_of(*out);

		if (kind == ITEM_BYTES)
			return true;
		if (kind == ITEM_ABSENT) {
			uint64_t addr = cursor_u64(&c);

			if (read_constant(d->reading->space, addr, cursor_u64(&c), out))
				return true;
		}
		if (kind == ITEM_COUNT)
			d->expected_count = cursor_u64(&c);
		else if (kind == ITEM_OVERFLOW)
			d->reading->is_cut = true;
		else
			d->failed = true;
	}
	d->items.left = 0;
	return false;
}

static void add_text(struct decoder *d, struct bytes key, struct bytes text, bool is_cut)
{
	struct field *label = vec_add(d->reading->labels);

	label->key = key;
	field_borrow_text(label, (struct bytes){ text.data, MIN(text.size, PROF_VALUE_MAX) },
			  is_cut || text.size > PROF_VALUE_MAX);
}

static void decode_pairs(struct decoder *d)
{
	struct bytes key, value;
	uint64_t count = 0;

	for (; next_bytes(d, &key) && next_bytes(d, &value); count++)
		add_text(d, key, value, false);
	d->failed |= count < d->expected_count && !d->reading->is_cut;
}

/* Adds an integer label, or the name of an enum's value if it has one. */
static void add_number(struct decoder *d, const struct label_provider *provider, int64_t number)
{
	struct cursor c = cursor_of(provider->enum_names);

	cursor_take(&c, number, PROF_NAME_ROOM);

	struct bytes name = cursor_bytes(&c, PROF_NAME_ROOM);

	if (provider->own_type == PROF_TYPE_ENUM && !c.overrun)
		add_text(d, provider->key,
			 (struct bytes){ name.data, strnlen(name.data, name.size) }, false);
	else
		vec_push(d->reading->labels, (struct field){ .key = provider->key,
							     .kind = VALUE_SIGNED,
							     .bits = number });
}

static void decode_own(struct decoder *d, const struct label_provider *provider, struct bytes bytes)
{
	struct cursor c = cursor_of(bytes);
	uint64_t magic = cursor_u64(&c);
	uint32_t state = cursor_u32(&c), length = cursor_u32(&c);
	int64_t value = cursor_int(&c, 8);

	/* A thread's TLS block holds zeros until the C library has initialised it. */
	if (!magic || (magic == PROF_VAR_MAGIC && state == PROF_UNSET))
		return;
	if (magic != PROF_VAR_MAGIC || state != PROF_IS_SET) {
		d->failed = true;
	} else if (provider->own_type == PROF_TYPE_MAP) {
		decode_pairs(d);
	} else if (provider->own_type == PROF_TYPE_STR) {
		cursor_take(&c, PROF_NAME_ROOM, 1);
		add_text(d, provider->key, cursor_bytes(&c, MIN(length, PROF_VALUE_MAX)),
			 length > PROF_VALUE_MAX);
	} else {
		add_number(d, provider, value);
	}
}

static void decode_variable(struct decoder *d, const struct label_provider *provider,
			    struct bytes bytes)
{
	struct value_type type = provider->variable->type;
	struct cursor c = cursor_of(bytes);

	if (type.form == FORM_STRING || type.form == FORM_DEMANGLE || type.form == FORM_CHARS) {
		add_text(d, provider->key,
			 (struct bytes){ bytes.data, strnlen(bytes.data, bytes.size) }, false);
	} else {
		vec_add(d->reading->labels)->key = provider->key;
		field_set_number(&vec_last(d->reading->labels), type, cursor_uint(&c, type.size));
	}
	field_make_readable(&vec_last(d->reading->labels), type.form, d->reading->space,
			    d->reading->texts);
}

static void add_id(struct decoder *d, const char *key, struct bytes id)
{
	static const uint8_t none[TRACE_ID_SIZE];
	SCOPED(buffer_release) struct buffer hex = { 0 };

	if (!memcmp(id.data, none, id.size))
		return;
	buffer_add_hex(&hex, id);
	vec_add(d->reading->labels)->key = bytes_of(key);
	field_keep_text(&vec_last(d->reading->labels), xstrdup(buffer_text(&hex)),
			d->reading->texts);
}

/* Each attribute is a key index, a length and text. If an index repeats, the last value wins. */
static void decode_otel_attributes(struct decoder *d, struct bytes area)
{
	struct otel_process *process = d->reading->otel;
	struct bytes values[UINT8_MAX + 1];
	size_t end = 0;

	for (struct cursor c = cursor_of(area); cursor_more(&c);) {
		uint8_t index = cursor_u8(&c);
		struct bytes value = cursor_bytes(&c, cursor_u8(&c));

		if (c.overrun)
			break;
		for (; end <= index; end++)
			values[end] = (struct bytes){ 0 };
		values[index] = value;
	}
	if (end > process->keys.count || !process->payload.size)
		otel_process_refresh(process, d->reading->pid, d->reading->texts);
	d->failed |= process->has_other_schema;
	d->reading->is_unread |= end > process->keys.count;
	for (size_t i = 0; i < MIN(end, process->keys.count); i++)
		if (values[i].data)
			add_text(d, process->keys.items[i], values[i], false);
}

static void decode_otel(struct decoder *d, struct bytes head)
{
	struct cursor c = cursor_of(head);
	struct bytes trace = cursor_bytes(&c, TRACE_ID_SIZE), span = cursor_bytes(&c, SPAN_ID_SIZE),
		     piece;
	struct buffer area = { 0 };

	if (cursor_u8(&c) != 1) /* the record's `valid` byte */
		return;
	add_id(d, "trace_id", trace);
	add_id(d, "span_id", span);
	while (next_bytes(d, &piece))
		buffer_add(&area, piece.data, piece.size);
	vec_push(d->reading->texts, buffer_text(&area));
	decode_otel_attributes(d, buffer_bytes(&area));
}

void message_decode(struct label_reading *reading, const struct label_provider *provider,
		    struct cursor items)
{
	struct decoder d = { .reading = reading, .items = items };
	size_t before = reading->labels->count;
	struct bytes first;

	if (provider->kind == PROVIDER_POLAR || provider->kind == PROVIDER_GO)
		decode_pairs(&d);
	else if (!next_bytes(&d, &first))
		;
	else if (provider->kind == PROVIDER_OWN)
		decode_own(&d, provider, first);
	else if (provider->kind == PROVIDER_VARIABLE)
		decode_variable(&d, provider, first);
	else
		decode_otel(&d, first);
	if (d.failed) {
		reading->labels->count = before;
		reading->is_unread |= !provider->is_stacks_only;
	}
}
