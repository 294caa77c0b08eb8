#include "lib/record/trace_format.h"

#include <traceevent/event-parse.h>

enum {
	MAX_RECORD_SIZE = 64 << 10
};

struct trace_format {
	struct tep_handle *handle;
	struct tep_event *event;
	string_vec arrays; /* the text of array fields in the last decoded record */
	uint8_t *padded;
};

struct trace_format *trace_format_parse(const char *text)
{
	SCOPED(drop_trace_format) struct trace_format *format = xcalloc(1, sizeof(*format));

	tep_set_loglevel(TEP_LOG_NONE);
	format->handle = tep_alloc();
	if (!format->handle)
		return NULL;
	tep_set_long_size(format->handle, sizeof(long));
	tep_set_file_bigendian(format->handle, TEP_LITTLE_ENDIAN);
	if (tep_parse_format(format->handle, &format->event, text, strlen(text), "prof") ||
	    !format->event)
		return NULL;
	return MOVE(format);
}

void trace_format_free(struct trace_format *format)
{
	if (!format)
		return;
	if (format->handle)
		tep_free(format->handle);
	string_vec_release(&format->arrays);
	free(format->padded);
	free(format);
}

uint64_t trace_format_id(const struct trace_format *format)
{
	return format->event->id;
}

size_t trace_format_offset(const struct trace_format *format, const char *name)
{
	const struct tep_format_field *field = tep_find_field(format->event, name);

	return field ? field->offset : 0;
}

/* False if the field is not within the record. */
static bool field_bytes(const struct tep_format_field *field, struct bytes record,
			struct bytes *out)
{
	struct cursor c = cursor_of(record);

	cursor_take(&c, field->offset, 1);
	if (!(field->flags & TEP_FIELD_IS_DYNAMIC)) {
		*out = cursor_bytes(&c, field->size ? (size_t)field->size : c.left);
		return !c.overrun;
	}

	size_t offset = cursor_u16(&c), size = cursor_u16(&c);
	struct cursor data = cursor_of(record);

	cursor_take(
		&data,
		offset + (field->flags & TEP_FIELD_IS_RELATIVE ? field->offset + field->size : 0),
		1);
	*out = cursor_bytes(&data, size);
	return !c.overrun && !data.overrun;
}

static bool is_integer_size(size_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

static struct bytes array_text(struct trace_format *format, const struct tep_format_field *field,
			       struct bytes data)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	size_t size = is_integer_size(field->elementsize) ? field->elementsize : 1;

	for (struct cursor c = cursor_of(data); c.left >= size;)
		buffer_printf(&text, "%s0x%llx", text.size ? "," : "",
			      (unsigned long long)cursor_uint(&c, size));
	vec_push(&format->arrays, xasprintf("[%s]", buffer_text(&text)));
	return bytes_of(vec_last(&format->arrays));
}

static struct field decode_field(struct trace_format *format, const struct tep_format_field *field,
				 struct bytes record)
{
	struct field out = { .key = bytes_of(field->name), .kind = VALUE_TEXT };
	struct bytes data;

	if (!field_bytes(field, record, &data)) {
		out.kind = VALUE_NULL;
	} else if ((field->flags & TEP_FIELD_IS_STRING) && strstr(field->type, "char") &&
		   !strstr(field->type, "unsigned")) {
		out.text = (struct bytes){ data.data, strnlen(data.data, data.size) };
	} else if ((field->flags & TEP_FIELD_IS_ARRAY) || !is_integer_size(data.size)) {
		out.text = array_text(format, field, data);
	} else {
		/* The arguments of a system call are all stored as unsigned longs. */
		bool is_int = !strcmp(field->type, "int") || !strcmp(field->type, "pid_t");
		struct cursor c = cursor_of(data);
		bool is_signed = is_int || (field->flags & TEP_FIELD_IS_SIGNED);

		data.size = is_int ? MIN(data.size, sizeof(int)) : data.size;
		out.kind = field->flags & TEP_FIELD_IS_POINTER ? VALUE_HEX
			   : is_signed			       ? VALUE_SIGNED
							       : VALUE_UNSIGNED;
		out.bits = out.kind == VALUE_SIGNED ? (uint64_t)cursor_int(&c, data.size)
						    : cursor_uint(&c, data.size);
	}
	return out;
}

void trace_format_decode(struct trace_format *format, struct bytes record, field_list *out)
{
	string_vec_release(&format->arrays);
	for (const struct tep_format_field *field = format->event->format.fields; field;
	     field = field->next)
		vec_push(out, decode_field(format, field, record));
}

void trace_format_list_names(const struct trace_format *format, const char *separator,
			     struct buffer *out)
{
	for (const struct tep_format_field *field = format->event->format.fields; field;
	     field = field->next)
		if (strncmp(field->name, "__", 2) != 0)
			buffer_printf(out, "%s%s", out->size ? separator : "", field->name);
}

bool trace_format_print(struct trace_format *format, struct bytes record, struct buffer *out)
{
	struct cursor c = cursor_of(record);
	struct trace_seq text;
	struct bytes data;

	if ((format->event->flags & TEP_EVENT_FL_FAILED) || record.size > MAX_RECORD_SIZE ||
	    cursor_u16(&c) != format->event->id)
		return false;
	for (const struct tep_format_field *field = format->event->format.fields; field;
	     field = field->next)
		if (!field_bytes(field, record, &data))
			return false;

	/* Print from a zero-padded copy: libtraceevent does not check offsets against the size. */
	format->padded = format->padded ?: xcalloc(2 * (size_t)MAX_RECORD_SIZE + 1, 1);
	memcpy(format->padded, record.data, record.size);
	trace_seq_init(&text);
	tep_print_event(format->handle, &text,
			&(struct tep_record){ .data = format->padded, .size = (int)record.size },
			"%s", TEP_PRINT_INFO);
	memset(format->padded, 0, record.size);

	bool printed = !(format->event->flags & TEP_EVENT_FL_FAILED) && text.len;

	if (printed)
		buffer_add(out, text.buffer, text.len);
	trace_seq_destroy(&text);
	return printed;
}
