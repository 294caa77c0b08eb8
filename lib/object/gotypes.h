/*
 * Finds field offsets in the Go runtime's g and m structs, for Go 1.17 and later. The offsets vary
 * with the release and build options. They are read from the runtime type descriptors, which list
 * fields by name, and which survive stripping because the garbage collector needs them.
 */
#pragma once

#include "lib/object/gotable.h"

struct go_runtime_layout {
	uint64_t g_m, g_sched, g_labels;
	uint64_t m_g0, m_curg;
};

/* Returns false unless every offset was found. */
bool go_runtime_layout_find(const struct go_table *table, struct go_runtime_layout *out);
