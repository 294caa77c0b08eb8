/* Questions about DWARF types. A type here is always one without its typedefs and qualifiers. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/event/syntax.h"

#include <elfutils/libdw.h>

/* The type of a variable, a member or a function's result, or what a pointer or array has. */
bool type_of(Dwarf_Die *die, Dwarf_Die *out);

/* The abstract DIE that an inlined or cloned one is a copy of, or else the DIE itself. */
Dwarf_Die die_origin(const Dwarf_Die *die);

/* 0 if it is not known. */
uint64_t type_size(Dwarf_Die *type);

bool type_is_aggregate(Dwarf_Die *type);
bool type_is_pointer(Dwarf_Die *type); /* or a reference */
bool type_is_float(Dwarf_Die *type);

/* Replaces a structure that is only declared by its definition in another unit. */
bool type_complete(Dwarf_Die *type);

struct member {
	Dwarf_Die type;
	uint64_t offset;
	uint32_t bit_offset, bit_size; /* of a bit-field, from `offset` */
};

/* Also looks in base classes and in anonymous structures and unions. */
bool type_find_member(Dwarf_Die *aggregate, const char *name, struct member *out);
void type_list_members(Dwarf_Die *aggregate, struct buffer *out);

/* Where a string type has its pointer and its length. */
struct counted_string {
	uint64_t pointer_offset, length_offset;
	uint32_t length_size;
};

/* Recognises std::string, std::string_view, the strings of Rust and Go, and such as ngx_str_t. */
bool type_is_counted_string(Dwarf_Die *type, struct counted_string *out);

/* How a value of that type is shown. Its form is FORM_NATURAL if it cannot be. */
struct value_type type_natural_form(Dwarf_Die *type);

/* Appends the type of a variable or function as its source has it, typedefs included. */
void type_add_name(struct buffer *out, Dwarf_Die *die);
