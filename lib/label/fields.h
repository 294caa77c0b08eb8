/* Labels that must outlive what they were read from. */
#pragma once

#include "lib/base/field.h"

/* One allocation, with the keys and texts behind the fields. */
struct field *fields_copy(const struct field *fields, size_t count);
