/*
 * Offsets in the Go runtime's own structures, for Go 1.17 and later. They move between releases and
 * with build options, but the collector needs a type descriptor for each structure that it
 * allocates, and that lists the fields by name. Stripping leaves descriptors alone.
 */
#pragma once

#include "lib/object/gotable.h"

struct go_runtime_layout {
	uint64_t g_m, g_sched, g_labels;
	uint64_t m_g0, m_curg;
};

/* False unless the file describes all of those fields. */
bool go_runtime_layout_find(const struct go_table *table, struct go_runtime_layout *out);
