/*
 * func:NAME@kernel. Each kprobe is defined in tracefs, and from then on is a tracepoint whose
 * fields are the named arguments.
 */
#include "lib/probe/builder.h"
#include "lib/probe/kernel/btf_arguments.h"

#include <bpf/btf.h>

DEFINE_DROP(btf, struct btf, btf__free)

bool kernel_has_function(const char *name)
{
	SCOPED(drop_btf) struct btf *types = kernel_types_load();

	return types && btf__find_by_name_kind(types, name, BTF_KIND_FUNC) > 0;
}

static bool is_identifier(const char *text)
{
	return *text &&
	       !text[strspn(text,
			    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.")];
}

/* `spec` has only the arguments of the entry, or only those of the return. */
static struct error *add_kprobe(struct probe_builder *b, const struct event_spec *spec,
				bool at_return)
{
	const char *function = spec->name + strlen("func:");
	SCOPED(drop_btf) struct btf *types = spec->arguments.count ? kernel_types_load() : NULL;
	SCOPED(buffer_release) struct buffer fields = { 0 };
	SCOPED(drop_memory)
	char *name = xasprintf("k%zu_%08x", b->events->list->events.count, b->set->tag);

	vec_for(argument, &spec->arguments) {
		if (!is_identifier(argument->key))
			return error_new(
				ERROR_USAGE,
				"the kernel cannot name a field '%s'; use letters, digits and _",
				argument->key);
		buffer_printf(&fields, " %s=", argument->key);
		TRY(kernel_argument_define(types, function, argument, &fields));
	}
	TRY(tracefs_define_kprobe(&b->set->tracefs, name, function, at_return,
				  buffer_text(&fields)));
	return add_tracefs_event(b, spec, spec->name, b->set->tracefs.group, name, true);
}

struct error *add_kernel_function_events(struct probe_builder *b, const struct event_spec *spec)
{
	SCOPED(split_spec_release) struct split_spec parts = spec_split_at_return(spec);

	if (!is_identifier(spec->name + strlen("func:")))
		return error_new(
			ERROR_USAGE,
			"a kernel function takes no pattern; 'prof list func %s@kernel' shows the names",
			spec->name + strlen("func:"));
	TRY(tracefs_open(&b->set->tracefs));
	if (!spec_times_calls(b->events->request.specs, spec))
		return add_kprobe(b, spec, false);
	parts.entry.nests = parts.exit.nests = true;
	TRY(add_kprobe(b, &parts.entry, false));
	return add_kprobe(b, &parts.exit, true);
}
