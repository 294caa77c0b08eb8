/* record -d: labels a sample with its data address, and with the variable that is there. */
#include "lib/analysis/analyses.h"
#include "lib/symbol/field_text.h"

struct address_analysis {
	struct analysis analysis;
	string_vec texts;
};

static struct error *on_sample(struct analysis *analysis, struct pending_sample *p)
{
	struct address_analysis *a = CONTAINER_OF(analysis, struct address_analysis, analysis);
	struct field label = { .key = bytes_of(DATA_ADDRESS_LABEL),
			       .kind = VALUE_HEX,
			       .bits = p->record.sample.addr };

	if (!label.bits)
		return NULL;
	vec_push(&p->own_labels, label);
	string_vec_release(&a->texts);
	label.key = bytes_of("data");
	field_make_readable(&label, FORM_SYMBOL, p->thread->process->space, &a->texts);
	if (label.kind != VALUE_TEXT)
		return NULL;

	const char *offset = strstr(label.text.data, "+0x");

	label.text.size -= offset ? strlen(offset) : 0;
	vec_push(&p->own_labels, label);
	return NULL;
}

static void analysis_free(struct analysis *analysis)
{
	struct address_analysis *a = CONTAINER_OF(analysis, struct address_analysis, analysis);

	string_vec_release(&a->texts);
	free(a);
}

struct analysis *address_analysis_new(const struct analysis_context *context)
{
	static const struct analysis_ops ops = { .on_sample = on_sample, .free = analysis_free };

	if (!context->events->has_data_addresses)
		return NULL;

	struct address_analysis *a = xmalloc(sizeof(*a));

	*a = (struct address_analysis){ .analysis = { &ops } };
	return &a->analysis;
}
