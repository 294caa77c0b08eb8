/* A provider is a label variable of one ELF file, with what is needed to decode its labels. */
#pragma once

#include "lib/event/variable_label.h"
#include "lib/label/bpf/abi.h"
#include "lib/object/object.h"

enum provider_kind {
	PROVIDER_OWN,
	PROVIDER_VARIABLE,
	PROVIDER_POLAR,
	PROVIDER_OTEL,
	PROVIDER_GO,
};

struct label_provider {
	enum provider_kind kind;
	struct label_variable label_var; /* with ELF addresses, and no id */
	bool in_program;		 /* it is in the executable rather than a library */
	bool is_stacks_only; /* Go without runtime/pprof: it has no labels, only stacks */
	struct bytes key;    /* for PROVIDER_OWN and PROVIDER_VARIABLE; borrowed */
	uint32_t own_type;
	struct bytes enum_names;	 /* borrowed; PROF_NAME_ROOM bytes each */
	struct variable_label *variable; /* the --var-label option, for PROVIDER_VARIABLE */
};

typedef VEC(struct label_provider) provider_list;

struct provider_search {
	struct object *object; /* object_is_readable() must hold */
	variable_labels *variables;
	const struct notifier *notifier; /* warned of labels that exist but cannot be read */
	provider_list *out;
	bool lacks_chains; /* samples have no chain of frame pointers */
};

/* Appends all of the object's providers to `out`. */
void providers_find(const struct provider_search *search);

/* Parts of providers_find(): for <prof/labels.h>, and for Go's pprof labels. */
void providers_find_own(const struct provider_search *search);
void providers_find_go(const struct provider_search *search);

/* For messages: "Go pprof labels". */
const char *provider_kind_name(enum provider_kind kind);
