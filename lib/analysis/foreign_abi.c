/*
 * Function probes and watchpoints are set only in ELF files of the host's ABI. This analysis warns
 * once if the target maps a file of another ABI, such as a 32-bit program.
 */
#include "lib/analysis/analyses.h"
#include "lib/object/abi.h"

struct abi_analysis {
	struct analysis analysis;
	struct notifier notifier;
	const struct event *event; /* the event to name; NULL after the warning */
};

static void on_mapping(struct analysis *analysis, const struct mapping *mapping)
{
	struct abi_analysis *a = CONTAINER_OF(analysis, struct abi_analysis, analysis);
	const struct object *object = mapping->object;

	if (!a->event || !object->file || object->identity.kind != OBJECT_FILE ||
	    elf_abi_equal(elf_abi_of(object->file), elf_abi_host()))
		return;
	notify(&a->notifier, "'%s' is %s, so %s has no hits in its process; use markers there",
	       object->identity.path, elf_abi_describe_foreign(elf_abi_of(object->file)),
	       a->event->name);
	a->event = NULL;
}

static void analysis_free(struct analysis *analysis)
{
	free(CONTAINER_OF(analysis, struct abi_analysis, analysis));
}

struct analysis *foreign_abi_analysis_new(const struct analysis_context *context)
{
	static const struct analysis_ops ops = { .on_mapping = on_mapping, .free = analysis_free };

	vec_for(event, &context->events->events) {
		if (event->kind != EVENT_FUNCTION && !event->watch.inode)
			continue;

		struct abi_analysis *a = xmalloc(sizeof(*a));

		*a = (struct abi_analysis){ { &ops }, context->notifier, event };
		return &a->analysis;
	}
	return NULL;
}
