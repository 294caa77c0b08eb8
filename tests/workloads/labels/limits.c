/* Labels at and beyond the limits, and label memory that is garbage. */
#include "../spin.h"

#include <prof/labels.h>
#include <stdio.h>
#include <string.h>

PROF_DEFINE_STR(text);
PROF_DEFINE_MAP(many);
PROF_DEFINE_ENUM(phase, "only");

const uint32_t custom_labels_abi_version = 1;
__thread const void *custom_labels_current_set;

#define PHASE(name)                 \
	static KEEP void name(void) \
	{                           \
		SPIN_MS(30);        \
	}

PHASE(longest)
PHASE(too_long)
PHASE(too_long_in_scope)
PHASE(most)
PHASE(too_many)
PHASE(nameless_enum)
PHASE(wild_pointer)
PHASE(huge_count)
PHASE(wild_entry)
PHASE(half_written)

static void overflow(void)
{
	static char value[300], keys[65][65];
	static struct prof_label labels[65];

	memset(value, 'v', 256);
	for (int i = 0; i < 65; i++) {
		snprintf(keys[i], sizeof(keys[i]), "%064d", i);
		labels[i] = (struct prof_label){ keys[i], value };
	}
	PROF_SET(many, labels, 64);
	most();
	PROF_SET(many, labels, 65);
	too_many();
	PROF_CLEAR(many);

	PROF_SET(text, value);
	longest();
	snprintf(value + 255, sizeof(value) - 255, "é and more");
	PROF_SET(text, value);
	too_long();
	PROF_CLEAR(text);

	PROF_SCOPE_STR("text", value);
	too_long_in_scope();
}

static void garbage(void)
{
	const uint64_t entries[] = { 4, (uintptr_t) "good", 4, (uintptr_t) "good",
				     3, (uintptr_t) "bad",  5, 0xdead0000 };
	const uint64_t endless[] = { (uintptr_t)entries, UINT64_MAX, 0 },
		       wild[] = { (uintptr_t)entries, 2, 2 };

	custom_labels_current_set = (const void *)8;
	wild_pointer();
	custom_labels_current_set = endless;
	huge_count();
	custom_labels_current_set = wild;
	wild_entry();
	custom_labels_current_set = NULL;

	PROF_SET(text, "half");
	prof_var_text.var.state = PROF_CHANGING;
	half_written();
	PROF_CLEAR(text);
}

int main(void)
{
	overflow();
	garbage();
	PROF_SET(phase, 7);
	nameless_enum();
	return 0;
}
