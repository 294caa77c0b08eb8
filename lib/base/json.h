/* A streaming JSON writer. It places the commas; the caller keeps the nesting right. */
#pragma once

#include "lib/base/buffer.h"

struct json {
	struct buffer text;
	bool after_value;
};

void json_release(struct json *j);

/* `bracket` is one of { [ and } ]. */
void json_open(struct json *j, char bracket);
void json_close(struct json *j, char bracket);

/* These return `j`, so that a member reads json_uint(json_key(j, "pid"), pid). */
struct json *json_key(struct json *j, const char *key);
struct json *json_key_bytes(struct json *j, struct bytes key);

/* A byte that is not valid UTF-8 becomes U+FFFD. A NULL `text` gives null. */
void json_string(struct json *j, const char *text);
void json_bytes(struct json *j, struct bytes text);

void json_hex(struct json *j, uint64_t value); /* the string "0x..." */
void json_uint(struct json *j, uint64_t value);
void json_int(struct json *j, int64_t value);
void json_double(struct json *j, double value); /* a string if not finite */
void json_bool(struct json *j, bool value);
void json_null(struct json *j);

/* Writes out the buffered text. json_end_line() also ends the document with a newline. */
void json_flush(struct json *j, FILE *out);
void json_end_line(struct json *j, FILE *out);
