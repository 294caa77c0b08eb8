/* Growable bytes: the writing side of a cursor, and a string builder. Zeroed means empty. */
#pragma once

#include "lib/base/cursor.h"

#include <stdarg.h>

struct buffer {
	uint8_t *data;
	size_t size;
	size_t capacity;
};

void buffer_release(struct buffer *b);

/* Makes room for `extra` more bytes and returns where they would start. */
uint8_t *buffer_reserve(struct buffer *b, size_t extra) __attribute__((returns_nonnull));

void buffer_add(struct buffer *b, const void *data, size_t size);
void buffer_add_text(struct buffer *b, const char *text);
void buffer_add_uint(struct buffer *b, uint64_t value, size_t size);
void buffer_add_varint(struct buffer *b, uint64_t value);
void buffer_add_zigzag(struct buffer *b, int64_t value);
void buffer_add_blob(struct buffer *b, struct bytes bytes);
void buffer_add_hex(struct buffer *b, struct bytes bytes);
void buffer_printf(struct buffer *b, const char *format, ...) PRINTF(2, 3);
void buffer_vprintf(struct buffer *b, const char *format, va_list args) PRINTF(2, 0);

/* The contents as a NUL-terminated string, valid until the buffer changes. */
char *buffer_text(struct buffer *b) __attribute__((returns_nonnull));

static inline void buffer_add_byte(struct buffer *b, uint8_t byte)
{
	*buffer_reserve(b, 1) = byte;
	b->size++;
}

static inline struct bytes buffer_bytes(const struct buffer *b)
{
	return (struct bytes){ b->data ?: (const uint8_t *)"", b->size };
}
