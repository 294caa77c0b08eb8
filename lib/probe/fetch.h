/*
 * A fetch plan lists the uprobe_events fetch arguments of one probe site, and says how to decode
 * the event's arguments from the resulting PERF_SAMPLE_RAW data.
 *
 * The kernel does not report a failed fetch: a number then holds zero or stale bytes, and a string
 * of 4 KB or more looks like a bad pointer. Only string fields show failure. So for each value in
 * memory, the plan also fetches a "check": a string at the same address. For each string, it also
 * fetches the pointer and the first bytes, which distinguish a null pointer, a bad pointer and a
 * string that is too long.
 */
#pragma once

#include "lib/event/syntax.h"
#include "lib/record/trace_format.h"
#include "sdt/operand.h"

struct fetch_field {
	char *name, *expression, *type;
	bool is_string;
	bool is_first; /* to be fetched, so that it has room however long the other strings are */
	size_t offset; /* in a record */
};

/*
 * One argument of an event. `value`, `text`, `first_bytes`, `check` and `length` are positions + 1
 * in the plan, or 0 if absent. An argument with none of them is unreadable.
 */
struct fetch_argument {
	char *key;
	struct value_type type;
	uint8_t size; /* of the value in the record */
	bool is_signed;
	uint8_t bit_size; /* of a bit-field, which the kernel has shifted down; or 0 */
	bool is_deep;	  /* behind several pointers, so a failed fetch leaves stale bytes */
	uint32_t value, text, first_bytes, check;
	uint32_t length; /* the length of text that has no NUL */
	uint32_t byte_count;
	value_names names;
};

/* Zeroed means empty. */
struct fetch_plan {
	VEC(struct fetch_argument) arguments;
	VEC(struct fetch_field) fields;
	/* Last in the record, so that real strings get room first. */
	VEC(struct fetch_field) checks;
	uint32_t first_word; /* among the fields, + 1 */
};

struct fetch_request {
	const sdt_operands *operands;
	const struct event_spec *spec; /* without named arguments, all are fetched */
	size_t hidden_operands; /* the last ones, which are not argN but found by debug info */
	bool wants_none;
	bool has_counted_text; /* a length follows a pointer to text, as in Go and Rust */
	uint64_t site_addr;
	uint16_t machine;
	bool (*find_symbol)(void *context, const char *name, uint64_t *elf_addr);
	void *context;
};

void fetch_plan_init(struct fetch_plan *plan, const struct fetch_request *request);
void fetch_plan_release(struct fetch_plan *plan);

/* Adds a "word": a 64-bit field that is not an argument. A plan's words must be added in a row. */
void fetch_plan_add_word(struct fetch_plan *plan, const char *expression);

/* Adds a string that only a filter reads, and takes over `expression`. */
void fetch_plan_add_filter_text(struct fetch_plan *plan, const char *name, char *expression);

/* Reads the plan's first `count` words. Returns false if the plan or the record lacks them. */
bool fetch_plan_read_words(const struct fetch_plan *plan, struct bytes record, uint64_t *out,
			   size_t count);

/* Appends the fields as uprobe_events takes them. */
void fetch_plan_define(const struct fetch_plan *plan, struct buffer *out);

/* Whether the records of two sites can be read alike, so that they can share a kernel event. */
bool fetch_plans_agree(const struct fetch_plan *a, const struct fetch_plan *b);

/* Sets each field's offset from the event's tracefs format. Returns false if a field is missing. */
bool fetch_plan_locate(struct fetch_plan *plan, const struct trace_format *format);

/* Sets a field to `bits`, interpreted as a number of `type`. */
void field_set_number(struct field *out, struct value_type type, uint64_t bits);

/* Sets a field to `text`, cut to LONGEST_PROBE_STRING bytes. */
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
