#include "lib/query/key_value.h"

#include "lib/query/durations.h"

static struct value text_value(uint32_t string)
{
	return (struct value){ .kind = VALUE_TEXT, .bits = string };
}

static struct value text_or_null(uint32_t string)
{
	return string ? text_value(string) : (struct value){ 0 };
}

struct value location_value(struct symbolizer *symbolizer, const struct key *key, uint32_t position)
{
	const struct location *location = &symbolizer->locations.items[position];

	if (key->kind == KEY_SRCFILE)
		return text_or_null(location->file);
	if (key->kind != KEY_SRCLINE)
		return text_value(key->kind == KEY_DSO ? location->dso : location->function);
	return text_or_null(symbolizer_source_line(symbolizer, position));
}

static struct value duration_value(struct tables *tables, uint32_t duration)
{
	SCOPED(buffer_release) struct buffer text = { 0 };

	if (duration)
		duration_add_bin(&text,
				 table_get(&tables->durations, struct span_duration, duration)->ns);
	return text_or_null(interner_add(&tables->strings, buffer_bytes(&text)));
}

struct value context_value(struct tables *tables, const struct key *key,
			   const struct sample_context *context)
{
	const struct thread_name *thread = tables_thread(tables, context->thread);

	if (key->kind == KEY_DURATION)
		return duration_value(tables, context->duration);
	if (key->kind == KEY_COMM)
		return text_value(thread->comm);
	if (key->kind == KEY_TIME)
		return text_or_null(thread->time);
	if (key->kind == KEY_CGROUP)
		return text_or_null(thread->cgroup);
	if (key->kind == KEY_HOST || key->kind == KEY_FILE)
		return text_or_null(key->kind == KEY_HOST ? thread->host : thread->file);
	if (key->kind == KEY_CPU && context->cpu == CPU_UNKNOWN)
		return (struct value){ 0 };
	if (key->kind != KEY_LABEL)
		return (struct value){ .kind = VALUE_SIGNED,
				       .bits = key->kind == KEY_PID   ? thread->pid
					       : key->kind == KEY_TID ? thread->tid
								      : context->cpu };

	uint32_t name =
		context->labels ? interner_find(&tables->strings, bytes_of(key_label(key))) : 0;
	const struct value *label =
		name ? values_find(tables_set(tables, context->labels), name) : NULL;

	return label ? (struct value){ .bits = label->bits, .kind = label->kind, .cut = label->cut }
		     : (struct value){ 0 };
}

static void rewrite_name(const void *rules, enum name_kind kind, struct buffer *text)
{
	static const enum key_kind keys[] = {
		[NAME_FUNCTION] = KEY_SYM, [NAME_MODULE] = KEY_DSO, [NAME_SOURCE_LINE] = KEY_SRCLINE
	};

	rewrite_list_apply(rules, keys[kind], NULL, text);
}

struct name_rewriter name_rewriter_of(const rewrite_list *rules)
{
	return (struct name_rewriter){ rewrite_name, rules };
}
