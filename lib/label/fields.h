/* Labels that must outlive what they were read from. */
#pragma once

#include "lib/record/field.h"

/* One allocation, with the keys and texts behind the fields. */
struct field *fields_copy(const struct field *fields, size_t count);

/* The same in the caller's memory, of fields_size() bytes. */
size_t fields_size(const struct field *fields, size_t count);
struct field *fields_place(void *memory, const struct field *fields, size_t count);
