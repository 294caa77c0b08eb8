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
	/*
	 * The condition selects exactly one row of a view, so sym= does not also match code that
	 * was inlined into the function.
	 */
	bool is_of_row;
	bool has_held; /* it was true for some sample given to condition_list_select() */
	char *operand;
	/* The operand of `duration` < or >: a percentile, or else nanoseconds. */
	bool is_percentile;
	double percent;
	uint64_t ns;
	regex_t *pattern;
	struct name_pattern function; /* the parsed operand of sym= or stack= */
	/*
	 * Cached results: 0 unknown, 1 false, 2 true. The key decides what `verdicts` is indexed
	 * by: thread id, CPU + 1, label set id, labels state or stack id.
	 */
	VEC(uint8_t) verdicts;
	VEC(uint8_t) frame_verdicts;
	VEC(uint8_t) function_verdicts; /* by the string id of the function's name */
};

typedef VEC(struct condition) condition_list;

struct error *condition_list_add(condition_list *conditions, const char *text);

/*
 * Adds KEY=OPERAND, or !KEY if `operand` is NULL. Nothing is parsed, so the key's name may contain
 * operator characters.
 */
void condition_list_add_equal(condition_list *conditions, const struct key *key,
			      const char *operand);

bool condition_list_has(const condition_list *conditions, enum key_kind kind);

void condition_list_release(condition_list *conditions);

/* Drops the cached results. Call it when the tables have been reset. */
void condition_list_forget(condition_list *conditions);

/* The key `stack` tests all frames. Other keys test the leaf of `shown`, which --frames has chosen.
 */
bool condition_list_holds(condition_list *conditions, struct symbolizer *symbolizer,
			  const struct sample_context *context, uint32_t shown);

/*
 * Like condition_list_holds(), but also updates `has_held` in every condition, even those after the
 * first that fails.
 */
bool condition_list_select(condition_list *conditions, struct symbolizer *symbolizer,
			   const struct sample_context *context, uint32_t shown);
