/* Each is defined in the file of its name. */
#pragma once

#include "lib/export/export.h"

extern const struct export_format folded_format;
