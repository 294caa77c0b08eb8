/*
 * A bounds-checked reader for untrusted bytes. After an overrun, `overrun` stays set and every
 * later read returns zero, so a decoder checks only once, at the end. Integers are little-endian.
 */
#pragma once

#include "lib/base/alloc.h"

/* Borrowed bytes. Text in them need not be NUL-terminated or valid UTF-8. */
struct bytes {
	const void *data;
	size_t size;
};

struct cursor {
	const uint8_t *pos;
	size_t left;
	bool overrun;
};

static inline struct bytes bytes_of(const char *text)
{
	return (struct bytes){ text, strlen(text) };
}

static inline bool bytes_equal(struct bytes a, struct bytes b)
{
	return a.size == b.size && (!a.size || !memcmp(a.data, b.data, a.size));
}

static inline uint64_t load_u64(const void *unaligned)
{
	uint64_t value;

	memcpy(&value, unaligned, sizeof(value));
	return value;
}

static inline struct cursor cursor_of(struct bytes bytes)
{
	return (struct cursor){ .pos = bytes.data, .left = bytes.size };
}

static inline bool cursor_more(const struct cursor *c)
{
	return c->left && !c->overrun;
}

/* Borrows `count` items of `size` (> 0) bytes, maybe unaligned. NULL if they do not fit. */
static inline const void *cursor_take(struct cursor *c, uint64_t count, size_t size)
{
	uint64_t total;

	if (c->overrun || __builtin_mul_overflow(count, size, &total) || total > c->left) {
		c->overrun = true;
		return NULL;
	}
	const uint8_t *start = c->pos;
	if (total)
		c->pos += total;
	c->left -= total;
	return start;
}

static inline struct bytes cursor_bytes(struct cursor *c, uint64_t size)
{
	const void *data = cursor_take(c, size, 1);

	return data ? (struct bytes){ data, size } : (struct bytes){ "", 0 };
}

/* An unsigned integer of 1 to 8 bytes. */
static inline uint64_t cursor_uint(struct cursor *c, size_t size)
{
	const void *data = cursor_take(c, 1, size);
	uint64_t value = 0;

	if (data)
		memcpy(&value, data, size);
	return value;
}

static inline int64_t sign_extend(uint64_t value, size_t size)
{
	unsigned int shift = size && size < 8 ? 64 - 8 * size : 0;

	return (int64_t)(value << shift) >> shift;
}

static inline int64_t cursor_int(struct cursor *c, size_t size)
{
	return sign_extend(cursor_uint(c, size), size);
}

static inline uint8_t cursor_u8(struct cursor *c)
{
	return cursor_uint(c, 1);
}

static inline uint16_t cursor_u16(struct cursor *c)
{
	return cursor_uint(c, 2);
}

static inline uint32_t cursor_u32(struct cursor *c)
{
	return cursor_uint(c, 4);
}

static inline uint64_t cursor_u64(struct cursor *c)
{
	return cursor_uint(c, 8);
}

/* Unsigned LEB128. */
static inline uint64_t cursor_varint(struct cursor *c)
{
	uint64_t value = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		uint8_t byte = cursor_u8(c);

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return c->overrun ? 0 : value;
	}
	c->overrun = true;
	return 0;
}

/* A varint whose lowest bit is the sign. */
static inline int64_t cursor_zigzag(struct cursor *c)
{
	uint64_t value = cursor_varint(c);

	return (int64_t)((value >> 1) ^ -(value & 1));
}

/* A varint length, then that many bytes. */
static inline struct bytes cursor_blob(struct cursor *c)
{
	return cursor_bytes(c, cursor_varint(c));
}

/* Borrows a NUL-terminated string. If there is no NUL, returns "" and sets `overrun`. */
static inline const char *cursor_string(struct cursor *c)
{
	const uint8_t *end = c->pos && cursor_more(c) ? memchr(c->pos, 0, c->left) : NULL;

	if (!end) {
		c->overrun = true;
		return "";
	}
	return cursor_take(c, end - c->pos + 1, 1);
}
