/* Finds the functions that func:NAME stands for. */
#pragma once

#include "lib/object/name_pattern.h"
#include "lib/probe/func/image.h"

enum convention {
	CONVENTION_C,
	CONVENTION_RUST, /* C's registers, but text comes with its length */
	CONVENTION_GO,
	CONVENTION_GO_GENERIC, /* a dictionary of types comes first */
	CONVENTION_GO_STACK,   /* before Go passed arguments in registers */
	CONVENTION_UNKNOWN,    /* a clone, Go's assembly, or a generic method */
};

struct found_function {
	struct code_place place;
	char *readable;
	enum convention convention;
	bool is_go;
	bool is_one_of_many; /* a pattern matched it */
	bool may_be_wrapper; /* then it is dropped if it calls a namesake */
};

typedef void demangler(struct buffer *out, const char *name);

/* Set the first group, set up `pattern`, and leave the rest zero. */
struct function_search {
	demangler *demangle;
	const struct notifier *notifier;
	image_list images;

	struct name_pattern pattern;
	VEC(struct found_function) found; /* by file and address, none twice */
	struct buffer readable;
};

/* Fails if there is none. Tells of calls that probes on those will miss. */
struct error *function_search_run(struct function_search *search);
void function_search_release(struct function_search *search);

/* Whether a symbol's name is the pattern's, with `readable` then set. */
bool function_search_matches(struct function_search *search, struct bytes mangled);

/* inlined.c: how many copies of matching functions have been inlined in that file. */
size_t count_inlined(struct function_search *search, struct image *image);
