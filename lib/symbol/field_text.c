#include "lib/symbol/field_text.h"

#include "lib/base/text.h"
#include "lib/symbol/address_name.h"
#include "lib/symbol/demangle.h"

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

/* Only code is mapped in `space`, so data is found by the load bias of each file's code. */
static void add_symbol_at(struct buffer *out, const struct address_space *space,
			  uint64_t runtime_addr)
{
	vec_for(mapping, &space->mappings) {
		uint64_t elf_addr = runtime_addr - mapping->bias;

		if (!mapping->object->file)
			continue;
		vec_for(segment, &mapping->object->file->segments)
			if (segment->p_type == PT_LOAD &&
			    elf_addr - segment->p_vaddr < segment->p_memsz) {
				address_name_add(out, mapping->object, elf_addr);
				return;
			}
	}
}

void field_make_readable(struct field *field, enum value_form form,
			 const struct address_space *space, string_vec *keep)
{
	SCOPED(buffer_release) struct buffer text = { 0 };

	if (form == FORM_SYMBOL && field->kind == VALUE_HEX) {
		add_symbol_at(&text, space, field->bits);
	} else if (form == FORM_DEMANGLE && field->kind == VALUE_TEXT) {
		SCOPED(drop_memory) char *mangled = xstrndup(field->text.data, field->text.size);

		(*mangled == '_' ? demangle : demangle_type)(&text, mangled);
	}
	if (text.size)
		field_keep_text(field, xstrdup(buffer_text(&text)), keep);
}
