/* cmocka, with the headers that it needs first, and assertions for errors and bytes. */
#pragma once

#include "lib/base/cursor.h"
#include "lib/base/error.h"
#include "lib/base/map.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state UNUSED)

/* cmocka leaves a failed test by longjmp, but does not say so to the compiler. */
#define check_failed(...)              \
	do {                           \
		fail_msg(__VA_ARGS__); \
		abort();               \
	} while (0)

#define assert_ok(call)                                      \
	do {                                                 \
		struct error *error_ = (call);               \
		if (error_)                                  \
			check_failed("%s", error_->message); \
	} while (0)

/* The call fails, and its message holds `text`. */
#define assert_fails(call, text)                                                   \
	do {                                                                       \
		struct error *error_ = (call);                                     \
		if (!error_ || !strstr(error_->message, text))                     \
			check_failed("no '%s' in: %s", text,                       \
				     error_ ? error_->message : "(it succeeded)"); \
		error_free(error_);                                                \
	} while (0)

#define assert_bytes(bytes, text) assert_true(bytes_equal(bytes, bytes_of(text)))

/* Repeatable random numbers below `limit`. */
static inline uint64_t random_below(uint64_t *seed, uint64_t limit)
{
	return hash_u64(hash_u64(++*seed)) % limit;
}
