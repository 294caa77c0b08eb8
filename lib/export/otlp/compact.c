#include "lib/export/otlp/compact.h"

#include "lib/base/text.h"

/* Pyroscope's default limits. One series that breaks them fails its whole profile. */
enum {
	MAX_KEY_BYTES = 1024 - 32,		/* renaming may add underscores */
	MAX_VALUE_BYTES = 2048 - sizeof("..."), /* "..." marks a truncated value */
	MAX_SERIES_LABELS = 30,
	/* Pyroscope adds four, and we add host.name, thread.name and labels_state. */
	ADDED_SERIES_LABELS = 7,
};

static size_t escaped_size(struct bytes text)
{
	SCOPED(buffer_release) struct buffer escaped = { 0 };

	text_escape_utf8(&escaped, text);
	return escaped.size;
}

/* Returns whether the value had to be shortened. */
static bool shorten_value(struct tables *tables, struct value *label)
{
	if (label->kind != VALUE_TEXT)
		return false;

	struct bytes text = tables_string(tables, label->bits);
	size_t size = escaped_size(text);

	if (size <= MAX_VALUE_BYTES)
		return false;
	/* A byte takes at most four when it is escaped. */
	for (; size > MAX_VALUE_BYTES; size = escaped_size(text)) {
		text.size -= MIN(text.size, (size - MAX_VALUE_BYTES + 3) / 4);
		text = utf8_trim(text);
	}
	label->bits = interner_add(&tables->strings, text);
	label->cut = true;
	return true;
}

/* Shortens long values, and keeps at most `room` labels besides the trace and span ids. */
static void trim_labels(struct tables *tables, struct sample_context *context, size_t room)
{
	struct values labels = tables_set(tables, context->labels);
	SCOPED(drop_vec) VEC(struct value) kept = { 0 };
	bool is_shortened = false;

	for (size_t i = 0; i < labels.count; i++) {
		struct value label = labels.items[i];
		size_t key_size = tables_string(tables, label.key).size;

		if (!series_ignores_label(tables, &label)) {
			if (!room || !key_size || key_size > MAX_KEY_BYTES)
				continue;
			room--;
		}
		is_shortened |= shorten_value(tables, &label);
		vec_push(&kept, label);
	}
	if (!is_shortened && kept.count == labels.count)
		return;
	context->labels = tables_add_set(tables, kept.items, kept.count);
	context->labels_state = MAX(context->labels_state, LABELS_CUT);
}

/*
 * Clears the fields that compact output omits, so that samples which differ only in them merge. A
 * field stays if it is a sort key, because it then becomes a root frame.
 */
static void clear_unsent_fields(const struct export_job *job, struct sample_context *context)
{
	struct tables *tables = job->symbolizer->tables;
	const key_list *keys = job->view.keys;
	struct thread_name thread = *tables_thread(tables, context->thread);

	thread.pid = key_list_has(keys, KEY_PID) ? thread.pid : 0;
	thread.tid = key_list_has(keys, KEY_TID) ? thread.tid : 0;
	thread.cgroup = key_list_has(keys, KEY_CGROUP) ? thread.cgroup : 0;
	context->thread = table_add(&tables->threads, &thread);
	context->duration = context->length_class = 0;
}

void otlp_compact(struct export_job *job, const otlp_pairs *resource, struct series_limiter *series)
{
	size_t room =
		MAX_SERIES_LABELS - MIN(MAX_SERIES_LABELS, ADDED_SERIES_LABELS + resource->count);
	SCOPED(drop_vec) id_vec new_by_old = { 0 };
	struct aggregate merged;

	aggregate_init(&merged, job->aggregate.keeps_cpu);
	vec_for(sample, &job->samples) {
		uint32_t *bucket = vec_at(&new_by_old, sample->bucket);

		if (!*bucket) {
			struct sample_context context = *export_context(job, sample->bucket);

			clear_unsent_fields(job, &context);
			trim_labels(job->symbolizer->tables, &context, room);
			series_limiter_apply(series, job->symbolizer->tables, sample->time_ns,
					     &context);
			*bucket = table_add(&merged.contexts, &context);
			weight_add(vec_at(&merged.weights, *bucket),
				   job->aggregate.weights.items[sample->bucket]);
		}
		sample->bucket = *bucket;
	}
	aggregate_release(&job->aggregate);
	job->aggregate = merged;
}
