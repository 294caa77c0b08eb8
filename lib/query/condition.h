/* The conditions of --where. */
#pragma once

#include "lib/object/name_pattern.h"
#include "lib/query/key_value.h"

struct condition {
	char *text; /* as typed */
	struct key key;
	enum condition_test {
		TEST_HAS,
		TEST_EQUAL,
		TEST_LESS,
		TEST_GREATER,
		TEST_MATCHES
	} test;
	bool negated;
	bool or_equal;
	bool is_of_row; /* it stands for one row of a view, and so takes in no other */
	bool has_held;	/* for some sample that condition_list_select() was given */
	char *operand;
	regex_t *pattern;
	struct name_pattern function; /* the operand, if it names one */
	/* 0 unknown, 1 false, 2 true; by the number of the thread, CPU, label set or stack */
	VEC(uint8_t) verdicts;
	VEC(uint8_t) frame_verdicts;
	VEC(uint8_t) function_verdicts; /* by the string of its name */
};

typedef VEC(struct condition) condition_list;

struct error *condition_list_add(condition_list *conditions, const char *text);

/* KEY=OPERAND, or !KEY if `operand` is NULL, with no syntax for the key's name to trip over. */
void condition_list_add_equal(condition_list *conditions, const struct key *key,
			      const char *operand);

void condition_list_release(condition_list *conditions);

/* To be called when the tables have been reset. */
void condition_list_forget(condition_list *conditions);

bool condition_list_holds(condition_list *conditions, struct symbolizer *symbolizer,
			  const struct sample_context *context);

/* The same, but it also sets `has_held` in each condition, even after one that fails. */
bool condition_list_select(condition_list *conditions, struct symbolizer *symbolizer,
			   const struct sample_context *context);
