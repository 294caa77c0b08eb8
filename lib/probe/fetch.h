/*
 * What the kernel fetches at one probe site, and how that is read back.
 *
 * The kernel does not say when a fetch fails: a number then holds zero or leftovers, and a string
 * of 4 KB or more looks like a bad pointer. Strings are the only fields that show failure. So a
 * value in memory gets a string at the same address as a check, and a string gets its pointer and
 * its first bytes, which tell a null from a bad one from one that is too long.
 */
#pragma once

#include "lib/event/syntax.h"
#include "lib/record/trace_format.h"
#include "sdt/operand.h"

struct fetch_field {
	char *name, *expression, *type;
	bool is_string;
	size_t offset; /* in a record */
};

/* Its fields are given by position + 1, and 0 if absent. With none, it is unreadable. */
struct fetch_argument {
	char *key;
	struct value_type type;
	uint8_t size; /* of the value in the record */
	bool is_signed;
	bool is_deep; /* behind more than one pointer, so that a failure leaves leftovers */
	uint32_t value, text, first_bytes, check;
	uint32_t length; /* of text that has no NUL */
	uint32_t byte_count;
};

/* Zeroed means empty. */
struct fetch_plan {
	VEC(struct fetch_argument) arguments;
	VEC(struct fetch_field) fields;
	VEC(struct fetch_field) checks; /* last in the record, so that they take no string's room */
	uint32_t first_word;		/* among the fields, + 1 */
};

struct fetch_request {
	const sdt_operands *operands;
	const struct event_spec *spec; /* without named arguments, all are fetched */
	bool wants_none;
	bool has_counted_text; /* a length follows a pointer to text, as in Go and Rust */
	uint64_t site_addr;
	uint16_t machine;
	bool (*find_symbol)(void *context, const char *name, uint64_t *elf_addr);
	void *context;
};

/* Whether a filter, which may be NULL, has that word. */
bool filter_mentions(const char *filter, const char *word);

void fetch_plan_init(struct fetch_plan *plan, const struct fetch_request *request);
void fetch_plan_release(struct fetch_plan *plan);

/* Adds a 64-bit field that is no argument. All of a plan's words must be added in a row. */
void fetch_plan_add_word(struct fetch_plan *plan, const char *expression);

/* False if the plan or the record has none. */
bool fetch_plan_read_words(const struct fetch_plan *plan, struct bytes record, uint64_t *out,
			   size_t count);

/* Appends the fields as uprobe_events takes them. */
void fetch_plan_define(const struct fetch_plan *plan, struct buffer *out);

/* Whether the records of two sites can be read alike, so that they can share a kernel event. */
bool fetch_plans_agree(const struct fetch_plan *a, const struct fetch_plan *b);

/* Learns where the kernel put each field. False if one is missing. */
bool fetch_plan_locate(struct fetch_plan *plan, const struct trace_format *format);

/* Makes a field the number that those bits are in a numeric type. */
void field_set_number(struct field *out, struct value_type type, uint64_t bits);

/* Makes a field that text, which is cut if it is longer than a probe's string may be. */
void field_set_text(struct field *out, struct bytes text, bool cut);

/* The `bits` of a VALUE_NULL: a null pointer to text, or a value that could not be read. */
enum {
	FIELD_NULL_POINTER,
	FIELD_UNREADABLE
};

static inline bool field_is_unreadable(const struct field *field)
{
	return field->kind == VALUE_NULL && field->bits == FIELD_UNREADABLE;
}

/* Appends one field for each argument, in order. They borrow from the plan and the record. */
void fetch_plan_decode(const struct fetch_plan *plan, struct bytes record, field_list *out);

/* The address of the string at that position among the arguments, if it has a 32-bit pointer. */
bool fetch_plan_read_narrow_pointer(const struct fetch_plan *plan, size_t position,
				    struct bytes record, uint64_t *out);

/* The run-time address of the uprobe that wrote the record. */
uint64_t probe_record_addr(struct bytes record);
