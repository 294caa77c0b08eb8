#include "lib/file/samples.h"

enum {
	RAW_STACK_FULL = 1,
	RAW_RUNTIME_LACKS_FLAG = 2,
};

static void put_reference(struct sample_encoder *e, enum sample_column column, uint32_t id)
{
	reference_put(&e->columns[column], &e->highest[column], id);
}

static void put_raw(struct buffer *out, const struct raw_stack *raw)
{
	buffer_add_varint(out, raw->layout);
	buffer_add_varint(out, raw->state.machine);
	buffer_add_varint(out, raw->state.regs_mask);
	buffer_add_varint(out,
			  (raw->state.stack_full ? RAW_STACK_FULL : 0) |
				  (raw->state.runtime_lacks_flag ? RAW_RUNTIME_LACKS_FLAG : 0));
	buffer_add_blob(out, raw->state.regs);
	buffer_add_blob(out, raw->state.stack);
	buffer_add_blob(out, raw->state.chain);
	buffer_add_blob(out, raw->state.extra_memory);
}

void sample_encoder_add(struct sample_encoder *e, const struct sample *sample)
{
	const struct sample_context *context = &sample->context;
	struct buffer *columns = e->columns;

	buffer_add_zigzag(&columns[COLUMN_TIME], (int64_t)(sample->time_ns - e->last_time_ns));
	buffer_add_varint(&columns[COLUMN_EVENT], context->event);
	put_reference(e, COLUMN_THREAD, context->thread);
	buffer_add_varint(&columns[COLUMN_CPU], context->cpu);
	buffer_add_varint(&columns[COLUMN_PERIOD], sample->period);
	put_reference(e, COLUMN_STACK, context->stack);
	buffer_add_byte(&columns[COLUMN_STATE], context->stack_end);
	buffer_add_byte(&columns[COLUMN_STATE],
			context->labels_state | (sample->payload.size ? STATE_HAS_PAYLOAD : 0) |
				(sample->raw ? STATE_HAS_RAW : 0));
	put_reference(e, COLUMN_LABELS, context->labels);
	put_reference(e, COLUMN_ARGUMENTS, sample->arguments);
	if (sample->payload.size)
		buffer_add_blob(&columns[COLUMN_EXTRA], sample->payload);
	if (sample->raw)
		put_raw(&columns[COLUMN_EXTRA], sample->raw);
	e->last_time_ns = sample->time_ns;
	e->count++;
}

size_t sample_encoder_size(const struct sample_encoder *e)
{
	size_t size = 0;

	for (int i = 0; i < SAMPLE_COLUMNS; i++)
		size += e->columns[i].size;
	return size;
}

void sample_encoder_finish(struct sample_encoder *e, struct buffer *out)
{
	buffer_add_varint(out, e->count);
	for (int i = 0; i < SAMPLE_COLUMNS; i++) {
		buffer_add_blob(out, buffer_bytes(&e->columns[i]));
		e->columns[i].size = 0;
		e->highest[i] = 0;
	}
	e->count = 0;
	e->last_time_ns = 0;
}

void sample_encoder_release(struct sample_encoder *e)
{
	for (int i = 0; i < SAMPLE_COLUMNS; i++)
		buffer_release(&e->columns[i]);
}

void sample_decoder_init(struct sample_decoder *d, struct cursor *body)
{
	*d = (struct sample_decoder){ .left = cursor_varint(body) };
	for (int i = 0; i < SAMPLE_COLUMNS; i++)
		d->columns[i] = cursor_of(cursor_blob(body));
}

static uint32_t get_reference(struct sample_decoder *d, struct renumbering *numbers,
			      enum sample_column column, enum section_kind kind)
{
	return renumber(numbers, kind, reference_get(&d->columns[column], &d->highest[column]));
}

static void get_raw(struct cursor *c, struct renumbering *numbers, struct raw_stack *raw)
{
	raw->layout = renumber(numbers, SECTION_LAYOUTS, cursor_varint(c));
	raw->state.machine = cursor_varint(c);
	raw->state.regs_mask = cursor_varint(c);

	uint64_t flags = cursor_varint(c);

	raw->state.stack_full = flags & RAW_STACK_FULL;
	raw->state.runtime_lacks_flag = flags & RAW_RUNTIME_LACKS_FLAG;
	raw->state.regs = cursor_blob(c);
	raw->state.stack = cursor_blob(c);
	raw->state.chain = cursor_blob(c);
	raw->state.extra_memory = cursor_blob(c);
}

bool sample_decoder_next(struct sample_decoder *d, struct renumbering *numbers, struct sample *out)
{
	struct cursor *columns = d->columns;
	struct sample_context *context = &out->context;
	uint64_t event = cursor_varint(&columns[COLUMN_EVENT]),
		 cpu = cursor_varint(&columns[COLUMN_CPU]);
	uint8_t end = cursor_u8(&columns[COLUMN_STATE]), state = cursor_u8(&columns[COLUMN_STATE]);

	d->left--;
	d->time_ns += cursor_zigzag(&columns[COLUMN_TIME]);
	*out = (struct sample){ .time_ns = d->time_ns,
				.period = cursor_varint(&columns[COLUMN_PERIOD]) };
	context->event = event;
	context->cpu = cpu;
	context->stack_end = end < STACK_END_COUNT ? end : STACK_BAD_FRAME;
	context->labels_state = MIN(state & STATE_LABELS_MASK, LABELS_UNREAD);
	context->thread = get_reference(d, numbers, COLUMN_THREAD, SECTION_THREADS);
	context->stack = get_reference(d, numbers, COLUMN_STACK, SECTION_STACKS);
	context->labels = get_reference(d, numbers, COLUMN_LABELS, SECTION_SETS);
	out->arguments = get_reference(d, numbers, COLUMN_ARGUMENTS, SECTION_SETS);
	if (state & STATE_HAS_PAYLOAD)
		out->payload = cursor_blob(&columns[COLUMN_EXTRA]);
	if (state & STATE_HAS_RAW) {
		get_raw(&columns[COLUMN_EXTRA], numbers, &d->raw);
		out->raw = &d->raw;
	}
	for (int i = 0; i < SAMPLE_COLUMNS; i++)
		if (columns[i].overrun)
			return false;
	return event < MAX_EVENTS && cpu < MAX_CPUS;
}
