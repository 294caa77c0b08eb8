/*
 * Builds qualified C++ names from DWARF. g++ gives no DW_AT_linkage_name to a function with
 * internal linkage: a static function, a member of an anonymous namespace, a lambda, or a template
 * instantiated with one of those. Its DW_AT_name is just "operator()" or "parse". The full name is
 * built from the enclosing DIEs and spelled as the demangler would spell it, so that inlined and
 * out-of-line copies share one row in a report.
 */
#pragma once

#include "lib/base/buffer.h"
#include "lib/symbol/scopes.h"

/* Follows DW_AT_abstract_origin and DW_AT_specification to the function's declaration. */
Dwarf_Die die_declaration(Dwarf_Die *die);

/* The DIE's DW_AT_linkage_name, or NULL. */
const char *die_linkage_name(Dwarf_Die *die);

/* The DW_LANG_ number of the unit that declares the DIE, or -1. */
int die_language(Dwarf_Die *die);

/* Whether this is a C++ function without a linkage name, whose DW_AT_name lacks its scope. */
bool function_needs_qualifying(struct scope_index *scopes, Dwarf_Die *function);

/* Appends the function's name with its scopes, template arguments and parameters. */
void function_qualify(struct buffer *out, struct scope_index *scopes, Dwarf_Die *function);
