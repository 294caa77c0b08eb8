#include "lib/export/export.h"

static struct error *export_take(struct sample_sink *sink, const struct sample *sample)
{
	struct export_job *e = CONTAINER_OF(sink, struct export_job, sink);
	struct context context = sample->context;

	if (!e->aggregate.keeps_cpu)
		context.cpu = 0;

	uint32_t bucket = table_add(&e->aggregate.contexts, &context);

	weight_add(vec_at(&e->aggregate.weights, bucket), (struct weight){ 1, sample->period });
	if (e->format->timed)
		vec_push(&e->samples, (struct timed_sample){ sample->time_ns, sample->period,
							     bucket, sample->arguments });
	return NULL;
}

void export_init(struct export_job *e)
{
	e->sink.take = export_take;
	aggregate_init(&e->aggregate, e->format->wants_cpu || key_list_has(e->view.keys, KEY_CPU));
}

void export_sort(struct export_job *e)
{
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
	string_vec_release(&e->caveats);
}
