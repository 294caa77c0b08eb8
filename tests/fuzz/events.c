/* What is typed: events, variables, conditions' times, numbers, and literals to fold. */
#include "lib/analysis/races/intended.h"
#include "lib/arch/format.h"
#include "lib/arch/x86/access.h"
#include "lib/base/units.h"
#include "lib/event/variable_label.h"
#include "lib/probe/fetch.h"
#include "lib/query/fold.h"
#include "lib/query/timerange.h"
#include "tests/fuzz/fuzz.h"

static void plan_event(const struct event_spec *spec)
{
	SCOPED(drop_vec) sdt_operands operands = { 0 };
	SCOPED(fetch_plan_release) struct fetch_plan plan = { 0 };
	SCOPED(buffer_release) struct buffer definition = { 0 };

	sdt_operands_parse(&operands, "8@%rdi -4@-8(%rbp) 8@$5 1@%ah 8f@%xmm0", EM_X86_64);
	vec_for(argument, &spec->arguments)
		if (argument->number > operands.count)
			return;
	fetch_plan_init(&plan, &(struct fetch_request){
				       .operands = &operands, .spec = spec, .machine = EM_X86_64 });
	fetch_plan_define(&plan, &definition);
	REQUIRE(!strpbrk(buffer_text(&definition), "\n#;"));
}

static void parse_numbers(const char *text)
{
	SCOPED(drop_vec) time_ranges ranges = { 0 };
	uint64_t number;
	double percent;

	parse_count(text, &number);
	parse_milliseconds(text, &number);
	parse_size(text, &number);
	parse_duration(text, &number);
	REQUIRE(!parse_percent(text, &percent) || (percent >= 0 && percent <= 100));
	error_free(time_ranges_parse(&ranges, text));
}

void fuzz(struct bytes input)
{
	SCOPED(drop_memory) char *text = xstrndup(input.data, input.size);
	SCOPED(event_specs_release) event_specs specs = { 0 };
	SCOPED(variable_labels_release) variable_labels variables = { 0 };
	SCOPED(buffer_release) struct buffer folded = { 0 };
	SCOPED(drop_error) struct error *err = event_specs_parse(&specs, text);

	for (size_t i = 0; !err && i < specs.count; i++)
		plan_event(&specs.items[i]);
	error_free(variable_labels_add_list(&variables, input));
	fold_literals(&folded, input);
	parse_numbers(text);

	SCOPED(string_vec_release) string_vec suppressions = { 0 };

	error_free(suppressions_parse(&suppressions, input));
	REQUIRE(x86_memory_access(input).length <= input.size);
	/* Any bytes can be shown as instructions. */
	REQUIRE(insn_format(EM_X86_64, input, 0).size <= input.size);
	REQUIRE(insn_format(EM_386, input, 0).size || !input.size);
}
