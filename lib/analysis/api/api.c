#include "lib/analysis/api/api.h"

#include "lib/analysis/api/abi.h"
#include "lib/arch/host.h"
#include "lib/bpf/image.h"

const struct api *api_find(struct bytes name)
{
	static const struct api *const apis[] = { &opencl_api, &cuda_api };

	for (size_t i = 0; i < ARRAY_SIZE(apis); i++)
		if (bytes_equal(bytes_of(apis[i]->name), name))
			return apis[i];
	return NULL;
}

static struct error *add_name_probe(const char *library, const struct api_function *function,
				    event_specs *specs)
{
	const char *role = strstr(function->parameters, ":s");
	unsigned int number = 1;

	if (!role)
		return NULL;
	for (const char *s = function->parameters; s < role; s++)
		number += *s == ' ';

	SCOPED(drop_memory)
	char *text = xasprintf("func:%s(name=arg%u:str)/call-graph=none/@%s", function->pattern,
			       number, library);

	TRY(event_specs_parse(specs, text));
	vec_last(specs).use = USE_ANALYSIS;
	vec_last(specs).analysis = ANALYSIS_API;
	vec_last(specs).is_optional = true;
	return NULL;
}

struct error *api_add_events(const struct api *api, const char *library, event_specs *specs,
			     uint32_t span)
{
	SCOPED(buffer_release) struct buffer text = { 0 };

	if (HOST_MACHINE != EM_X86_64)
		return error_new(
			ERROR_FAILED,
			"--api needs x86-64; time the calls with --span 'func:%s/return-probe/@%s'",
			api->functions, library);
	buffer_printf(&text, "func:%s(", api->functions);
	for (int i = 1; i <= API_ARGUMENTS; i++)
		buffer_printf(&text, "a%d=arg%d:x64,", i, i);
	buffer_printf(&text, "r=retval:x64)/name=%s,call-graph=dwarf,return-probe/@%s", api->name,
		      library);
	TRY(event_specs_parse(specs, buffer_text(&text)));
	vec_last(specs).use = USE_OPEN;
	vec_last(specs).span = span;
	vec_last(specs).analysis = ANALYSIS_API;
	vec_last(specs).has_own_program = true;
	for (const struct api_function *function = api->table; *function->pattern != '*';
	     function++)
		TRY(add_name_probe(library, function, specs));
	return NULL;
}

struct error *api_attach(struct programs *programs, const struct event_list *events,
			 struct bpf_object **out)
{
	static const char *const registers[API_REGISTERS] = { "di", "si", "dx", "cx", "r8", "r9" };
	struct api_settings settings = { .sp_at = host_pt_regs_offset("sp"),
					 .pc_at = host_pt_regs_offset(HOST_PC_NAME) };

	for (int i = 0; i < API_REGISTERS; i++)
		settings.arguments_at[i] = host_pt_regs_offset(registers[i]);
	vec_for(event, &events->events)
		if (event->analysis == ANALYSIS_API && event->use == USE_OPEN)
			settings.entry_probe = event->kernel_events.items->probe;
	if (programs->stacks)
		*out = programs_load(programs, BPF_IMAGE(api),
				     (struct bytes){ &settings, sizeof(settings) });
	if (!*out)
		return error_new(ERROR_FAILED, "--api needs BPF, but %s", programs->load_error);
	programs_connect(programs, *out);
	programs_continue_hits(programs, *out);
	programs->host.attach_to_probes(programs->host.context, PROBE_PROGRAM_OWN,
					bpf_object_program_fd(*out, "on_call"));
	return NULL;
}
