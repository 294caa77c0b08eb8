/*
 * Different functions can have one name: static functions of two files, closures of one Rust
 * function, or overloads in Ada. Views group by name, so once a module turns out to have two such
 * functions, each gets a suffix that says where it is defined, as in "helper [parse.c:12]".
 */
#pragma once

#include "lib/base/map.h"
#include "lib/profile/tables.h"

/* A function as one frame shows it. The numbers are those of the tables. */
struct definition {
	uint64_t start; /* 0 if it was inlined, or if its address is no guide, as in JIT code */
	uint32_t module, dso;
	uint32_t symbol;      /* mangled */
	uint32_t name;	      /* demangled */
	uint32_t file, line;  /* 0 without debug info */
	uint64_t is_external; /* so wide that the struct has no padding */
};

enum suffix_kind {
	SUFFIX_NONE,
	SUFFIX_FILE_NAME,
	SUFFIX_PATH, /* even the file names and lines are equal */
};

/* The definitions of one name in one dso. */
struct homonym_group {
	uint32_t name; /* without the marks of clones */
	enum suffix_kind suffix;
	id_vec members;
};

/* Zeroed means empty. */
struct homonyms {
	struct table definitions;
	id_vec group_by_definition;
	VEC(struct homonym_group) groups;
	struct map group_by_name;  /* position + 1 */
	id_vec changed;		   /* definitions that are new or have a new suffix */
	struct interner ambiguous; /* names that always get a suffix; they outlive the tables */
};

/* Returns the definition's number, from 1. */
uint32_t homonyms_add(struct homonyms *homonyms, struct tables *tables,
		      const struct definition *definition);

static inline const struct definition *homonyms_get(const struct homonyms *homonyms, uint32_t id)
{
	return table_get(&homonyms->definitions, struct definition, id);
}

static inline enum suffix_kind homonyms_suffix(const struct homonyms *homonyms, uint32_t id)
{
	return homonyms->groups.items[homonyms->group_by_definition.items[id]].suffix;
}

/* If a name that the user gives has a suffix, all functions of that name get theirs. */
void homonyms_expect(struct homonyms *homonyms, const char *shown_name);

/* The same for each name that has a suffix in `from`, so that two recordings agree on names. */
void homonyms_share(struct homonyms *to, const struct homonyms *from, const struct tables *tables);

/* Forgets all that refers to the tables. */
void homonyms_forget(struct homonyms *homonyms);
void homonyms_release(struct homonyms *homonyms);
