/*
 * g++ gives no linkage name to a function that is local to its unit: a static function, a member of
 * an anonymous namespace, a lambda, or a template instance with such an argument. Its DW_AT_name is
 * just "operator()" or "step". The full name is put together from the DIEs around it, and spelled
 * as the demangler would spell it, so that inlined and out-of-line copies share a row.
 */
#pragma once

#include "lib/base/buffer.h"
#include "lib/symbol/scopes.h"

/* The DIE that a function's abstract origins and specifications lead to. */
Dwarf_Die die_declaration(Dwarf_Die *die);

/* NULL if the function has none. */
const char *die_linkage_name(Dwarf_Die *die);

/* The DW_LANG_ number of the unit that declares the DIE, or -1. */
int die_language(Dwarf_Die *die);

/* Whether the function's DW_AT_name is only a part of what a symbol would say. */
bool function_needs_qualifying(struct scope_index *scopes, Dwarf_Die *function);

/* Appends the function's name with its scopes, template arguments and parameters. */
void function_qualify(struct buffer *out, struct scope_index *scopes, Dwarf_Die *function);
