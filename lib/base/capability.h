/* This process's Linux capabilities. */
#pragma once

#include <linux/capability.h>
#include <stdbool.h>

/* Whether a capability, such as CAP_BPF, is in the effective set. */
bool has_capability(int capability);
