/* Decodes the PERF_SAMPLE_RAW data of a uprobe hit, following its fetch plan. */
#include "lib/base/text.h"
#include "lib/probe/fetch.h"

/* All fields of one hit share a page, after 16 bytes of header. A string there may be cut. */
enum {
	RECORD_LIMIT = 4096 + 16
};

static struct cursor cursor_at(struct bytes record, size_t offset)
{
	struct cursor c = cursor_of(record);

	cursor_take(&c, offset, 1);
	return c;
}

static size_t string_start(struct bytes record, const struct fetch_field *field)
{
	struct cursor c = cursor_at(record, field->offset);

	return cursor_u16(&c);
}

/*
 * Returns the string with its NUL, or nothing if the fetch failed. If a dereference before the text
 * failed, the __data_loc field still has a length but the string takes no room. That case is
 * recognised by a later string that starts at the same offset.
 */
static struct bytes read_string(const struct fetch_plan *plan, const struct fetch_field *field,
				struct bytes record)
{
	struct cursor location = cursor_at(record, field->offset);
	size_t start = cursor_u16(&location), size = cursor_u16(&location);
	struct cursor text = cursor_at(record, start);

	vec_for(other, &plan->fields)
		if (other->is_string && other->offset > field->offset &&
		    string_start(record, other) == start)
			size = 0;
	vec_for(other, &plan->checks)
		if (other->offset > field->offset && string_start(record, other) == start)
			size = 0;
	return cursor_bytes(&text, size);
}

/* A failed fetch behind a single pointer gives zero, so a nonzero value needs no check. */
static bool was_read(const struct fetch_plan *plan, const struct fetch_argument *argument,
		     struct bytes record, bool is_nonzero)
{
	return !argument->check || (is_nonzero && !argument->is_deep) ||
	       read_string(plan, &plan->checks.items[argument->check - 1], record).size;
}

static bool read_value(const struct fetch_plan *plan, const struct fetch_argument *argument,
		       struct bytes record, uint64_t *out)
{
	struct cursor c = cursor_at(record, plan->fields.items[argument->value - 1].offset);

	*out = argument->is_signed ? (uint64_t)cursor_int(&c, argument->size)
				   : cursor_uint(&c, argument->size);
	if (argument->bit_size && argument->is_signed)
		*out = (uint64_t)((int64_t)(*out << (64 - argument->bit_size)) >>
				  (64 - argument->bit_size));
	return !c.overrun && was_read(plan, argument, record, *out);
}

static struct bytes read_bytes(const struct fetch_plan *plan, const struct fetch_argument *argument,
			       struct bytes record)
{
	struct cursor c = cursor_at(record, plan->fields.items[argument->first_bytes - 1].offset);
	struct bytes text = cursor_bytes(&c, argument->byte_count);

	text.size = strnlen(text.data, text.size);
	return text;
}

void field_set_text(struct field *out, struct bytes text, bool cut)
{
	out->kind = VALUE_TEXT;
	out->cut = cut || text.size > LONGEST_PROBE_STRING;
	text.size = MIN(text.size, LONGEST_PROBE_STRING);
	out->text = out->cut ? utf8_trim(text) : text;
}

/*
 * Whether a later string is missing because this one used up its room. The kernel reserves no room
 * for an overlong string, and copies it over that of later ones.
 */
static bool starves_another(const struct fetch_plan *plan, const struct fetch_argument *argument,
			    struct bytes record)
{
	for (const struct fetch_argument *later = argument + 1;
	     later < plan->arguments.items + plan->arguments.count; later++)
		if (later->text &&
		    !read_string(plan, &plan->fields.items[later->text - 1], record).size &&
		    read_bytes(plan, later, record).size)
			return true;
	return false;
}

static void decode_string(const struct fetch_plan *plan, const struct fetch_argument *argument,
			  struct bytes record, struct field *out)
{
	struct bytes text = read_string(plan, &plan->fields.items[argument->text - 1], record);
	struct bytes start = read_bytes(plan, argument, record);
	bool is_long = start.size == argument->byte_count;
	uint64_t pointer;

	if (text.size) {
		bool at_limit =
			(size_t)((const char *)text.data - (const char *)record.data) + text.size >=
			RECORD_LIMIT - 1;

		text.size = strnlen(text.data, text.size);
		if (text.size < start.size)
			field_set_text(out, start, is_long);
		else
			field_set_text(
				out, text,
				is_long && (at_limit || starves_another(plan, argument, record)));
	} else if (read_value(plan, argument, record, &pointer)) {
		if (!pointer)
			out->bits = FIELD_NULL_POINTER;
		else if (start.size)
			field_set_text(out, start, is_long);
	}
}

static void apply_length(const struct fetch_plan *plan, const struct fetch_argument *argument,
			 struct bytes record, struct field *out)
{
	struct cursor c = cursor_at(record, plan->fields.items[argument->length - 1].offset);
	uint64_t length = cursor_u64(&c), pointer;

	if (out->kind == VALUE_TEXT)
		field_set_text(out, (struct bytes){ out->text.data, MIN(out->text.size, length) },
			       out->text.size < length);
	else if (!length && read_value(plan, argument, record, &pointer))
		field_set_text(out, bytes_of(""), false);
}

void field_set_number(struct field *out, struct value_type type, uint64_t bits)
{
	size_t size = type.size;
	float narrow;

	out->kind = type.form == FORM_SIGNED	 ? VALUE_SIGNED
		    : type.form == FORM_UNSIGNED ? VALUE_UNSIGNED
						 : VALUE_HEX;
	out->bits = out->kind == VALUE_SIGNED ? (uint64_t)sign_extend(bits, size)
					      : bits & (UINT64_MAX >> (64 - 8 * size));
	if (type.form != FORM_FLOAT)
		return;
	out->kind = VALUE_FLOAT;
	if (size == sizeof(narrow)) {
		memcpy(&narrow, &bits, sizeof(narrow));
		out->bits = load_u64(&(double){ narrow });
	}
}

static struct field decode_argument(const struct fetch_plan *plan,
				    const struct fetch_argument *argument, struct bytes record)
{
	struct field out = { .key = bytes_of(argument->key),
			     .kind = VALUE_NULL,
			     .bits = FIELD_UNREADABLE };
	uint64_t bits;

	if (argument->text) {
		decode_string(plan, argument, record, &out);
		if (argument->length)
			apply_length(plan, argument, record, &out);
	} else if (argument->first_bytes) {
		struct bytes text = read_bytes(plan, argument, record);

		if (was_read(plan, argument, record, text.size))
			field_set_text(&out, text, false);
	} else if (argument->value && read_value(plan, argument, record, &bits)) {
		field_set_number(&out, argument->type, bits);
		vec_for(name, &argument->names)
			if (out.kind != VALUE_TEXT && name->low <= (int64_t)out.bits &&
			    (int64_t)out.bits <= name->high)
				field_set_text(&out, bytes_of(name->text), false);
	}
	return out;
}

void fetch_plan_decode(const struct fetch_plan *plan, struct bytes record, field_list *out)
{
	vec_for(argument, &plan->arguments)
		vec_push(out, decode_argument(plan, argument, record));
}

bool fetch_plan_read_words(const struct fetch_plan *plan, struct bytes record, uint64_t *out,
			   size_t count)
{
	if (!plan->first_word)
		return false;

	struct cursor c = cursor_at(record, plan->fields.items[plan->first_word - 1].offset);

	for (size_t i = 0; i < count; i++)
		out[i] = cursor_u64(&c);
	return !c.overrun;
}

bool fetch_plan_read_narrow_pointer(const struct fetch_plan *plan, size_t position,
				    struct bytes record, uint64_t *out)
{
	const struct fetch_argument *argument = &plan->arguments.items[position];

	return argument->text && argument->size == sizeof(uint32_t) &&
	       read_value(plan, argument, record, out);
}

uint64_t probe_record_addr(struct bytes record)
{
	enum {
		COMMON_FIELDS_SIZE = 8
	};
	struct cursor c = cursor_at(record, COMMON_FIELDS_SIZE);

	return cursor_u64(&c);
}
