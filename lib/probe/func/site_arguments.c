#include "lib/probe/func/site_arguments.h"

#include "lib/arch/host.h"

enum {
	MAX_STACK_ARGUMENTS = 16
};

static void list_operands(sdt_operands *out, const struct planned_site *site)
{
	enum convention convention = site->function->convention;
	uint16_t machine = site->image->object->file->header.e_machine;
	bool is_go = site->function->is_go, is_on_stack = convention == CONVENTION_GO_STACK;
	SCOPED(string_vec_release) string_vec registers = { 0 };
	SCOPED(buffer_release) struct buffer text = { 0 };

	if (!site->has_arguments)
		return;
	if (!is_on_stack)
		string_vec_split(&registers, is_go ? HOST_GO_ARGUMENTS : HOST_C_ARGUMENTS, " ");
	for (size_t i = convention == CONVENTION_GO_GENERIC; i < registers.count; i++)
		buffer_printf(&text, "-8@%s ", registers.items[i]);
	for (unsigned int i = 0; (!is_go || is_on_stack) && i < MAX_STACK_ARGUMENTS; i++)
		buffer_printf(&text, machine == EM_AARCH64 ? "-8@[sp, %u] " : "-8@%u(%%rsp) ",
			      8 * i + (is_go ? 8 : HOST_CALL_FRAME_SIZE));
	sdt_operands_parse(out, buffer_text(&text), machine);
}

static bool applies_at(const struct argument_spec *argument, const struct planned_site *site)
{
	if (!expression_is_of_return(&argument->expression))
		return site->is_entry;
	return site->exit == EXIT_RETURN && !site->is_entry &&
	       site->function->convention != CONVENTION_GO_STACK;
}

/* The load bias is unknown, but a variable is at a fixed distance from the probe. */
static void point_at_variable(struct argument_spec *argument, sdt_operands *operands,
			      const struct planned_site *site)
{
	vec_push(operands,
		 (struct sdt_operand){ .kind = OPERAND_REGISTER, .size = 8, .reg = HOST_PC_NAME });
	argument->number = operands->count;
	argument->depth = 1;
	argument->offsets[0] = (int64_t)(argument->variable_addr - site->insn.addr);
}

void site_arguments_init(struct site_arguments *out, const struct event_spec *spec,
			 const struct planned_site *site, struct debuginfo *debuginfo)
{
	struct argument_request request = argument_request_at(site, debuginfo);

	*out = (struct site_arguments){
		.spec = *spec, .lengths = xcalloc(spec->arguments.count + 1, sizeof(*out->lengths))
	};
	memset(&out->spec.arguments, 0, sizeof(out->spec.arguments));
	list_operands(&out->operands, site);
	out->numbered = out->operands.count;
	vec_for(given, &spec->arguments) {
		struct argument_spec argument = *given;
		SCOPED(drop_error) struct error *err = NULL;

		if (given->variable_addr)
			point_at_variable(&argument, &out->operands, site);
		if (given->expression.root && applies_at(given, site))
			err = argument_resolve(&request, given, &out->operands, &argument,
					       &out->lengths[out->spec.arguments.count]);
		if (err || given->number > out->numbered)
			argument = (struct argument_spec){ .key = given->key };
		vec_push(&out->spec.arguments, argument);
	}
}

void site_arguments_release(struct site_arguments *arguments)
{
	vec_release(&arguments->operands);
	vec_release(&arguments->spec.arguments);
	free(arguments->lengths);
}

static struct error *check_argument(const struct argument_spec *given, const planned_sites *sites,
				    struct debuginfo *debuginfo, const struct notifier *notifier)
{
	SCOPED(drop_error) struct error *first = NULL;
	size_t tried = 0, failed = 0;

	vec_for(site, sites) {
		struct argument_request request = argument_request_at(site, debuginfo);
		SCOPED(drop_vec) sdt_operands operands = { 0 };
		struct argument_spec argument, length;

		if (!applies_at(given, site))
			continue;

		struct error *err =
			argument_resolve(&request, given, &operands, &argument, &length);

		tried++;
		failed += err != NULL;
		first = error_first(first, err);
	}
	if (!tried)
		return error_new(
			ERROR_FAILED,
			"'%s' cannot be read, as no return of the function can be probed; leave it out",
			given->expression.text);
	if (failed == tried)
		return MOVE(first);
	if (failed)
		notify(notifier, "'%s' is unreadable at %zu of the %zu probed places; at one, %s",
		       given->key, failed, tried, first->message);
	return NULL;
}

struct error *site_arguments_check(const struct event_spec *spec, const planned_sites *sites,
				   struct debuginfo *debuginfo, const struct notifier *notifier)
{
	vec_for(argument, &spec->arguments)
		if (argument->expression.root)
			TRY(check_argument(argument, sites, debuginfo, notifier));
	return NULL;
}
