/* What BPF copies out of a process, as each provider reads it, and OpenTelemetry's context. */
#include "lib/include/prof/labels.h"

#include "lib/base/units.h"
#include "lib/label/message.h"
#include "tests/fuzz/fuzz.h"

static void decode(struct label_provider provider, struct cursor items, struct otel_process *otel)
{
	SCOPED(drop_vec) field_list labels = { 0 };
	SCOPED(string_vec_release) string_vec texts = { 0 };

	struct label_reading reading = { .space = &(struct address_space){ 0 },
					 .pid = getpid(),
					 .otel = otel,
					 .labels = &labels,
					 .texts = &texts };

	provider.key = bytes_of("key");
	message_decode(&reading, &provider, items);
	fuzz_touch_fields(&labels);
}

void fuzz(struct bytes input)
{
	static const char names[2][PROF_NAME_ROOM] = { "idle", "run" };
	static const struct value_type types[] = { { FORM_SIGNED, 2 },
						   { FORM_FLOAT, 4 },
						   { FORM_STRING, 8 },
						   { FORM_SYMBOL, 8 },
						   { FORM_DEMANGLE, 8 } };
	SCOPED(otel_process_release) struct otel_process otel = { 0 };
	struct cursor items;

	otel_process_parse(&otel, input);
	fuzz_touch_fields(&otel.resource);
	vec_for(key, &otel.keys)
		fuzz_touch(*key);
	otel.tried_ns = clock_now_ns(); /* or it would be looked for in this process */
	if (!message_find(input, 1, &items))
		return;
	for (uint32_t type = 0; type <= PROF_TYPE_MAP; type++)
		decode((struct label_provider){ .own_type = type,
						.enum_names = { names, sizeof(names) } },
		       items, &otel);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		decode(
			(struct label_provider){
				.kind = PROVIDER_VARIABLE,
				.variable = &(struct variable_label){ .type = types[i] } },
			items, &otel);
	for (int kind = PROVIDER_POLAR; kind <= PROVIDER_GO; kind++)
		decode((struct label_provider){ .kind = kind }, items, &otel);
}
