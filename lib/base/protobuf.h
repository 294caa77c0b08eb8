/* Reads and writes the Protocol Buffers wire format. Callers supply the field numbers. */
#pragma once

#include "lib/base/buffer.h"

/* protobuf_add_uint() omits a zero, the default value; protobuf_add_varint() always writes. */
void protobuf_add_uint(struct buffer *out, uint32_t field, uint64_t value);
void protobuf_add_varint(struct buffer *out, uint32_t field, uint64_t value);
void protobuf_add_fixed64(struct buffer *out, uint32_t field, uint64_t value);
void protobuf_add_bytes(struct buffer *out, uint32_t field, struct bytes bytes);

/* Data appended between these calls forms one field: a message or packed numbers. They nest. */
size_t protobuf_open(struct buffer *out, uint32_t field);
void protobuf_close(struct buffer *out, size_t opened);

/* Moves to the next length-delimited field with that number. */
bool protobuf_next(struct cursor *c, uint32_t field, struct bytes *out);

/* The first field with that number; empty or 0 if the message has none. */
struct bytes protobuf_bytes(struct bytes message, uint32_t field);
uint64_t protobuf_uint(struct bytes message, uint32_t field);
