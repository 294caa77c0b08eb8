#include "lib/base/buffer.h"

void buffer_release(struct buffer *b)
{
	free(b->data);
	*b = (struct buffer){ 0 };
}

uint8_t *buffer_reserve(struct buffer *b, size_t extra)
{
	if (!b->data || extra > b->capacity - b->size) {
		b->capacity = MAX(b->size + extra, 2 * b->capacity + 64);
		b->data = xreallocarray(b->data, b->capacity, 1);
	}
	return b->data + b->size;
}

void buffer_add(struct buffer *b, const void *data, size_t size)
{
	if (!size)
		return;
	memcpy(buffer_reserve(b, size), data, size);
	b->size += size;
}

void buffer_add_text(struct buffer *b, const char *text)
{
	buffer_add(b, text, strlen(text));
}

void buffer_add_uint(struct buffer *b, uint64_t value, size_t size)
{
	buffer_add(b, &value, size);
}

void buffer_add_varint(struct buffer *b, uint64_t value)
{
	uint8_t *out = buffer_reserve(b, 10);

	for (; value >= 0x80; value >>= 7)
		*out++ = value | 0x80;
	*out++ = value;
	b->size = out - b->data;
}

void buffer_add_zigzag(struct buffer *b, int64_t value)
{
	buffer_add_varint(b, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

void buffer_add_blob(struct buffer *b, struct bytes bytes)
{
	buffer_add_varint(b, bytes.size);
	buffer_add(b, bytes.data, bytes.size);
}

void buffer_add_hex(struct buffer *b, struct bytes bytes)
{
	const uint8_t *data = bytes.data;

	for (size_t i = 0; i < bytes.size; i++) {
		buffer_add_byte(b, "0123456789abcdef"[data[i] >> 4]);
		buffer_add_byte(b, "0123456789abcdef"[data[i] & 15]);
	}
}

void buffer_vprintf(struct buffer *b, const char *format, va_list args)
{
	char *out = (char *)buffer_reserve(b, 64);
	size_t room = b->capacity - b->size;
	va_list again;

	va_copy(again, args);
	int length = vsnprintf(out, room, format, args);
	if (length >= 0 && (size_t)length >= room) {
		room = (size_t)length + 1;
		length = vsnprintf((char *)buffer_reserve(b, room), room, format, again);
	}
	va_end(again);
	b->size += MAX(length, 0);
}

void buffer_printf(struct buffer *b, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	buffer_vprintf(b, format, args);
	va_end(args);
}

char *buffer_text(struct buffer *b)
{
	*buffer_reserve(b, 1) = 0;
	return (char *)b->data;
}
