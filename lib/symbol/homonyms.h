/*
 * Tells apart homonyms: different functions with the same name, such as static functions in two
 * files, closures of one Rust function, or overloads in Ada. Views group by name, so once a module
 * turns out to have homonyms, each gets a suffix that says where it is defined, as in "helper
 * [parse.c:12]".
 */
#pragma once

#include "lib/base/map.h"
#include "lib/profile/tables.h"

/* A function as seen in one frame. Modules and strings are ids in struct tables. */
struct definition {
	uint64_t start; /* 0 if inlined, or if the address is not stable, as in JIT code */
	uint32_t module, dso;
	uint32_t symbol;      /* mangled */
	uint32_t name;	      /* demangled */
	uint32_t file, line;  /* 0 without debug info */
	uint64_t is_external; /* a bool, widened because a struct table item must have no padding */
};

enum suffix_kind {
	SUFFIX_NONE,
	SUFFIX_FILE_NAME,
	SUFFIX_PATH, /* the full path, because base names and lines are equal */
};

/* The definitions of one name in one dso. */
struct homonym_group {
	uint32_t name; /* without clone suffixes such as .cold */
	enum suffix_kind suffix;
	id_vec members;
};

/* Zeroed means empty. */
struct homonyms {
	struct table definitions;
	id_vec group_by_definition;
	VEC(struct homonym_group) groups;
	struct map group_by_name;  /* index in `groups` + 1, keyed by dso and name */
	id_vec changed;		   /* definitions that are new or have a new suffix */
	struct interner ambiguous; /* names that always get a suffix; kept by homonyms_forget() */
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

/* If `shown_name`, as typed by the user, has a suffix, all functions of that name get one. */
void homonyms_expect(struct homonyms *homonyms, const char *shown_name);

/* Makes each name that has a suffix in `from` get one in `to`, so that two recordings agree. */
void homonyms_share(struct homonyms *to, const struct homonyms *from, const struct tables *tables);

/* Drops everything that holds ids from struct tables. Call it when the tables are reset. */
void homonyms_forget(struct homonyms *homonyms);
void homonyms_release(struct homonyms *homonyms);
