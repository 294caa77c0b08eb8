#include "lib/symbol/field_text.h"

#include "lib/base/text.h"
#include "lib/symbol/demangle.h"

#include <inttypes.h>

void field_borrow_text(struct field *field, struct bytes text, bool is_cut)
{
	field->kind = VALUE_TEXT;
	field->cut = is_cut;
	field->text = is_cut ? utf8_trim(text) : text;
}

void field_keep_text(struct field *field, char *text, string_vec *keep)
{
	vec_push(keep, text);
	field->kind = VALUE_TEXT;
	field->text = bytes_of(text);
}

static void add_function_at(struct buffer *out, const struct address_space *space,
			    uint64_t runtime_addr)
{
	const struct mapping *mapping = space_find(space, runtime_addr);
	struct object_function function;

	if (!mapping ||
	    !object_find_function(mapping->object, runtime_addr - mapping->bias, &function) ||
	    !function.name.size)
		return;

	SCOPED(drop_memory) char *name = xstrndup(function.name.data, function.name.size);
	uint64_t offset = runtime_addr - mapping->bias - function.range.start;

	demangle(out, name);
	if (offset)
		buffer_printf(out, "+0x%" PRIx64, offset);
}

void field_make_readable(struct field *field, enum value_form form,
			 const struct address_space *space, string_vec *keep)
{
	SCOPED(buffer_release) struct buffer text = { 0 };

	if (form == FORM_SYMBOL && field->kind == VALUE_HEX) {
		add_function_at(&text, space, field->bits);
	} else if (form == FORM_DEMANGLE && field->kind == VALUE_TEXT) {
		SCOPED(drop_memory) char *mangled = xstrndup(field->text.data, field->text.size);

		(*mangled == '_' ? demangle : demangle_type)(&text, mangled);
	}
	if (text.size)
		field_keep_text(field, xstrdup(buffer_text(&text)), keep);
}
