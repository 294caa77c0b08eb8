/* The Polar Signals custom-labels ABI, version 0 or 1 as -DABI says. */
#include "rotate.h"

#include <string.h>

#ifndef ABI
#define ABI 1
#endif

struct text {
	size_t length;
	const char *bytes;
};

struct set {
	struct label {
		struct text key, value;
	} * labels;
	size_t count, capacity;
};

const uint32_t custom_labels_abi_version = ABI;

#if ABI == 0
__thread struct {
	struct label *labels;
	size_t count;
} custom_labels_thread_local_data;
#else
__thread struct set *custom_labels_current_set;
#endif

static void publish(const char *tenant)
{
	static __thread struct label labels[3];
	static __thread struct set set;

	/* As in the middle of an overwrite: a hole, and a later entry that must lose. */
	labels[1] = (struct label){ { 6, "tenant" }, { tenant ? strlen(tenant) : 0, tenant } };
	labels[2] = (struct label){ { 6, "tenant" }, { 5, "stale" } };
	set = (struct set){ labels, tenant ? 3 : 0, 3 };
#if ABI == 0
	custom_labels_thread_local_data.labels = set.labels;
	custom_labels_thread_local_data.count = set.count;
#else
	custom_labels_current_set = tenant ? &set : NULL;
#endif
}

static void one_round(void)
{
	publish("acme");
	for_acme();
	publish("globex");
	for_globex();
	publish(NULL);
	for_nobody();
}

WORKLOAD
{
	return rotate_everywhere(ROTATE_MS);
}
