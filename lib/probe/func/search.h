/* Finds the functions that func:NAME stands for. */
#pragma once

#include "lib/object/name_pattern.h"
#include "lib/probe/func/image.h"

enum convention {
	CONVENTION_C,
	CONVENTION_RUST, /* C's registers, but a string is a pointer and a length */
	CONVENTION_GO,
	CONVENTION_GO_GENERIC, /* a dictionary of types comes first */
	CONVENTION_GO_STACK,   /* before Go passed arguments in registers */
	CONVENTION_UNKNOWN,    /* a clone, Go's assembly, or a generic method */
};

struct found_function {
	struct code_location location;
	char *readable;
	enum convention convention;
	bool is_go;
	bool is_one_of_many; /* a glob pattern matched it */
	bool may_be_wrapper; /* it is dropped if it calls a function of the same name */
};

typedef void demangler(struct buffer *out, const char *name);

/* Set one up with function_search_init(), and then add the images to search. */
struct function_search {
	demangler *demangle;
	const struct notifier *notifier;
	image_list images;

	struct name_pattern pattern;
	VEC(struct found_function) found; /* sorted by file and address, without aliases */
	struct buffer readable;
};

/* `pattern` is the NAME of func:NAME. `notifier` may be NULL if the search is not run. */
void function_search_init(struct function_search *search, const char *pattern, demangler *demangle,
			  const struct notifier *notifier);

/* Fills in `found`, and warns of inlined calls that probes will miss. Fails if nothing matches. */
struct error *function_search_run(struct function_search *search);

/* Only fills in `found`, with any number of functions, or none. */
struct error *function_search_list(struct function_search *search);
void function_search_release(struct function_search *search);

/* Whether a symbol matches the pattern. If so, `readable` holds its demangled name. */
bool function_search_matches(struct function_search *search, struct bytes mangled);

/* Defined in inlined.c. Counts the inlined copies of matching functions in that image. */
size_t count_inlined(struct function_search *search, struct image *image);
