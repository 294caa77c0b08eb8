/* A provider is one variable of one file from which thread labels can be read. */
#pragma once

#include "lib/label/bpf/abi.h"
#include "lib/label/variable.h"
#include "lib/object/object.h"

enum provider_kind {
	PROVIDER_OWN,
	PROVIDER_VARIABLE,
	PROVIDER_POLAR,
	PROVIDER_OTEL,
	PROVIDER_GO,
};

struct provider {
	enum provider_kind kind;
	struct label_variable source; /* with ELF addresses, and no id */
	bool in_program;	      /* rather than in a library */
	bool is_stacks_only;	      /* Go without runtime/pprof: it has no labels, only stacks */
	struct bytes key;	      /* for the first two kinds; borrowed */
	uint32_t own_type;
	struct bytes enum_names; /* borrowed; PROF_NAME_ROOM bytes each */
	struct variable_label *variable;
};

typedef VEC(struct provider) provider_list;

struct provider_search {
	struct object *object; /* readable */
	variable_labels *variables;
	const struct notifier *notifier; /* told of labels that are there but cannot be read */
	provider_list *out;
	bool lacks_chains; /* samples have no chain of frame pointers */
};

/* Appends all that the object has. */
void providers_find(const struct provider_search *search);

/* Its parts, one for each family of ABIs. */
void providers_find_own(const struct provider_search *search);
void providers_find_go(const struct provider_search *search);

/* For messages: "Go pprof labels". */
const char *provider_kind_name(enum provider_kind kind);
