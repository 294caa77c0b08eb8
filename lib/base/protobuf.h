/* The wire format of Protocol Buffers. What the field numbers mean is the caller's business. */
#pragma once

#include "lib/base/buffer.h"

/* A zero is left out, as readers assume it; protobuf_add_varint() writes even that. */
void protobuf_add_uint(struct buffer *out, uint32_t field, uint64_t value);
void protobuf_add_varint(struct buffer *out, uint32_t field, uint64_t value);
void protobuf_add_fixed64(struct buffer *out, uint32_t field, uint64_t value);
void protobuf_add_bytes(struct buffer *out, uint32_t field, struct bytes bytes);

/* What is appended between these is one field: a message, or packed numbers. They may nest. */
size_t protobuf_open(struct buffer *out, uint32_t field);
void protobuf_close(struct buffer *out, size_t opened);

/* Moves to the next length-delimited field with that number. */
bool protobuf_next(struct cursor *c, uint32_t field, struct bytes *out);

/* The first field with that number; empty or 0 if the message has none. */
struct bytes protobuf_bytes(struct bytes message, uint32_t field);
uint64_t protobuf_uint(struct bytes message, uint32_t field);
