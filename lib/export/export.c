#include "lib/export/export.h"

#include "lib/profile/fieldset.h"
#include "lib/profile/heap.h"
#include "lib/profile/waits.h"

static uint32_t arguments_of(struct export_job *e, const struct sample *sample)
{
	if (!sample->payload.size || !e->format->wants_arguments)
		return sample->arguments;

	struct trace_format **format = vec_at(&e->trace_formats, sample->context.event);

	*format = *format ?: trace_format_parse(export_event(e, sample->context.event)->format);
	if (!*format)
		return sample->arguments;
	e->fields.count = 0;
	trace_format_decode(*format, sample->payload, &e->fields);
	return fieldset_add_arguments(e->symbolizer->tables, &e->fields);
}

static struct error *export_take(struct sample_sink *sink, const struct sample *sample)
{
	struct export_job *e = CONTAINER_OF(sink, struct export_job, sink);
	struct sample_context context = sample->context;

	if (!e->aggregate.keeps_cpu)
		context.cpu = 0;

	uint32_t bucket = table_add(&e->aggregate.contexts, &context);

	weight_add(vec_at(&e->aggregate.weights, bucket), (struct weight){ 1, sample->period });

	const struct value *size =
		sample->arguments && profile_event_is_heap(export_event(e, context.event))
			? tables_find_value(&e->profile->tables, sample->arguments, SIZE_ARGUMENT)
			: NULL;

	if (size && size->bits)
		*vec_at(&e->objects, bucket) += (double)sample->period / (double)size->bits;
	if (e->format->timed)
		vec_push(&e->samples, (struct timed_sample){ sample->time_ns, sample->period,
							     bucket, arguments_of(e, sample) });
	return NULL;
}

void export_init(struct export_job *e)
{
	e->sink.take = export_take;
	aggregate_init(&e->aggregate, e->format->wants_cpu || key_list_has(e->view.keys, KEY_CPU));
}

void export_settle(struct export_job *e)
{
	SCOPED(drop_vec) VEC(bool) has_samples = { 0 };

	for (uint32_t bucket = 1; bucket < e->aggregate.contexts.count; bucket++)
		*vec_at(&has_samples, export_context(e, bucket)->event) = true;
	for (uint32_t event = 0; event < has_samples.count; event++)
		if (has_samples.items[event])
			vec_push(&e->events, event);
	for (size_t i = 1; i < e->samples.count; i++) {
		if (e->samples.items[i].time_ns < e->samples.items[i - 1].time_ns) {
			vec_sort(&e->samples, compare_leading_u64);
			return;
		}
	}
}

void export_release(struct export_job *e)
{
	aggregate_release(&e->aggregate);
	vec_release(&e->samples);
	vec_release(&e->events);
	vec_release(&e->objects);
	string_vec_release(&e->caveats);
	vec_for(format, &e->trace_formats)
		trace_format_free(*format);
	vec_release(&e->trace_formats);
	vec_release(&e->fields);
}
