#include "lib/base/protobuf.h"

enum wire_type {
	VARINT,
	FIXED64,
	DELIMITED,
};

static uint64_t tag_of(uint32_t field, enum wire_type type)
{
	return (uint64_t)field << 3 | type;
}

void protobuf_add_varint(struct buffer *out, uint32_t field, uint64_t value)
{
	buffer_add_varint(out, tag_of(field, VARINT));
	buffer_add_varint(out, value);
}

void protobuf_add_uint(struct buffer *out, uint32_t field, uint64_t value)
{
	if (value)
		protobuf_add_varint(out, field, value);
}

void protobuf_add_fixed64(struct buffer *out, uint32_t field, uint64_t value)
{
	buffer_add_varint(out, tag_of(field, FIXED64));
	buffer_add_uint(out, value, sizeof(value));
}

void protobuf_add_bytes(struct buffer *out, uint32_t field, struct bytes bytes)
{
	buffer_add_varint(out, tag_of(field, DELIMITED));
	buffer_add_blob(out, bytes);
}

size_t protobuf_open(struct buffer *out, uint32_t field)
{
	buffer_add_varint(out, tag_of(field, DELIMITED));
	return out->size;
}

/* Inserts the length prefix, whose own size is known only now, in front of the contents. */
void protobuf_close(struct buffer *out, size_t opened)
{
	size_t length = out->size - opened;
	uint8_t prefix[10];

	buffer_add_varint(out, length);

	size_t prefix_size = out->size - opened - length;
	uint8_t *start = out->data + opened;

	memcpy(prefix, start + length, prefix_size);
	memmove(start + prefix_size, start, length);
	memcpy(start, prefix, prefix_size);
}

static bool next_with_tag(struct cursor *c, uint64_t wanted, uint64_t *number, struct bytes *bytes)
{
	while (cursor_more(c)) {
		uint64_t tag = cursor_varint(c), type = tag & 7;

		if (type == VARINT)
			*number = cursor_varint(c);
		else
			*bytes = type == DELIMITED ? cursor_blob(c)
						   : cursor_bytes(c, type == FIXED64 ? 8 : 4);
		if (tag == wanted)
			return !c->overrun;
	}
	return false;
}

bool protobuf_next(struct cursor *c, uint32_t field, struct bytes *out)
{
	return next_with_tag(c, tag_of(field, DELIMITED), &(uint64_t){ 0 }, out);
}

struct bytes protobuf_bytes(struct bytes message, uint32_t field)
{
	struct cursor c = cursor_of(message);
	struct bytes bytes = { 0 };

	return protobuf_next(&c, field, &bytes) ? bytes : bytes_of("");
}

uint64_t protobuf_uint(struct bytes message, uint32_t field)
{
	struct cursor c = cursor_of(message);
	uint64_t number = 0;

	return next_with_tag(&c, tag_of(field, VARINT), &number, &(struct bytes){ 0 }) ? number : 0;
}
