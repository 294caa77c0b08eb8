#include "lib/runtime/v8/scripts.h"

#include "lib/base/text.h"

#include <ctype.h>

enum {
	LONGEST_SOURCE = 64 << 20,
	STRING_LENGTH_AT = 12,
};

/* An ES module is named by its URL. */
static void url_to_path(struct buffer *name)
{
	const char *text = buffer_text(name);
	size_t size = 0;

	if (!text_starts_with(text, "file:///"))
		return;
	for (text += strlen("file://"); *text && *text != '?'; text++) {
		bool is_escape =
			*text == '%' && isxdigit((uint8_t)text[1]) && isxdigit((uint8_t)text[2]);

		name->data[size++] =
			is_escape ? strtol((char[]){ text[1], text[2], 0 }, NULL, 16) : *text;
		text += is_escape ? 2 : 0;
	}
	name->size = size;
}

/* V8 finds the ends of lines only once it needs them, as for an exception's stack trace. */
static void read_line_ends(struct v8 *v8, const struct v8_object *object, struct v8_script *script)
{
	SCOPED(drop_vec) VEC(uint64_t) ends = { 0 };
	SCOPED(buffer_release) struct buffer source = { 0 };
	struct v8_object known;

	if (v8_read(v8, v8_field(object, v8->layout->script_line_ends), &known) ==
	    v8->layout->array_type) {
		for (struct cursor c = cursor_of(v8_copy_array(v8, known.value, 8));
		     cursor_more(&c);)
			vec_push(&ends, v8_smi(cursor_u64(&c)));
	} else if (v8_read_utf16(v8, v8_field(object, v8->layout->script_source), LONGEST_SOURCE,
				 &source)) {
		const uint16_t *units = (const uint16_t *)source.data;
		size_t length = source.size / 2;

		for (size_t i = 0; i < length; i++)
			if (units[i] == '\n' || (units[i] | 1) == 0x2029 ||
			    (units[i] == '\r' && (i + 1 == length || units[i + 1] != '\n')))
				vec_push(&ends, i);
		vec_push(&ends, length);
	}
	script->line_count = ends.count;
	if (ends.count)
		script->line_ends =
			memcpy(vm_alloc(v8->vm, 8 * ends.count), ends.items, 8 * ends.count);
}

static struct v8_script *read_script(struct v8 *v8, const struct v8_object *object, int32_t id)
{
	const struct v8_layout *layout = v8->layout;
	SCOPED(buffer_release) struct buffer name = { 0 };
	struct v8_object source, name_object;

	v8_read(v8, v8_field(object, layout->script_source), &source);
	if (v8_read(v8, v8_field(object, layout->script_name), &name_object) == V8_NO_TYPE)
		return NULL;
	if (name_object.type < layout->first_nonstring &&
	    !v8_read_text(v8, name_object.value, &name))
		return NULL;
	url_to_path(&name);
	if (!name.size)
		buffer_add_text(&name, "[eval]");

	/* The collector may have moved a known script. Each worker thread has its own numbers. */
	uint32_t length = v8_uint(&source, STRING_LENGTH_AT, 4);
	struct v8_script *script = map_get_pointer(&v8->scripts_by_id, pair_key(id, length));

	if (script && !strcmp(script->file, buffer_text(&name)))
		return script;
	script = vm_alloc(v8->vm, sizeof(*script));
	*script =
		(struct v8_script){ .id = id,
				    .first_line = v8_smi(v8_field(object, layout->script_name + 8)),
				    .length = length,
				    .file = vm_keep_text(v8->vm, &name) };
	read_line_ends(v8, object, script);
	script->seen = sighting_now();
	map_put_pointer(&v8->scripts_by_id, pair_key(id, length), script);
	return script;
}

struct v8_script *v8_script(struct v8 *v8, uint64_t value)
{
	struct v8_script *script = map_get_pointer(&v8->scripts, value);
	struct v8_object object;
	uint64_t before_ns = clock_now_ns();

	if (v8_read(v8, value, &object) != v8->layout->script_type)
		return NULL;

	int32_t id = v8_smi(v8_field(&object, v8->layout->script_line_ends + 8));

	if (script && script->id != id)
		vm_note_death(v8->vm, script->seen.last_ns);
	if (!script || script->id != id)
		script = read_script(v8, &object, id);
	if (script) {
		script->value = value;
		script->seen.last_ns = MAX(script->seen.last_ns, before_ns);
		map_put_pointer(&v8->scripts, value, script);
	}
	return script;
}

uint32_t v8_script_line(const struct v8_script *script, int64_t position)
{
	if (position < 0 || position > script->length || !script->line_count)
		return 0;

	size_t before =
		position ? sorted_rank(script->line_ends, script->line_count, 8, position - 1) : 0;

	return (uint32_t)script->first_line + before + 1;
}
