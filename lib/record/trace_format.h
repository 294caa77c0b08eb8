/* The layout of a tracepoint's records, parsed and decoded by libtraceevent. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/record/field.h"

struct trace_format;

/* `text` is the contents of a tracefs `format` file. Returns NULL if it cannot be parsed. */
struct trace_format *trace_format_parse(const char *text);
void trace_format_free(struct trace_format *format);
DEFINE_DROP(trace_format, struct trace_format, trace_format_free)

/* The `config` of the event's perf_event_attr. */
uint64_t trace_format_id(const struct trace_format *format);

/* Where in a record the field starts; 0 if there is no such field. */
size_t trace_format_offset(const struct trace_format *format, const char *name);

/* Appends all but the common_ fields. They borrow from `record`, and `format` until reused. */
void trace_format_decode(struct trace_format *format, struct bytes record, field_list *out);

/* Appends the names of those fields, with `separator` between them. */
void trace_format_list_names(const struct trace_format *format, const char *separator,
			     struct buffer *out);

/* Appends the record formatted by the tracepoint's `print fmt`. False if that is not possible. */
bool trace_format_print(struct trace_format *format, struct bytes record, struct buffer *out);
