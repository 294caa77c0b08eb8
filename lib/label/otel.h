/* OpenTelemetry's process context, which names the attributes in its thread context. */
#pragma once

#include "lib/base/buffer.h"
#include "lib/record/field.h"

/* Zeroed means that none has been read. The members borrow from `payload`. */
struct otel_process {
	struct buffer payload;
	VEC(struct bytes) keys; /* by a thread attribute's index */
	field_list resource;
	bool has_other_schema;
	uint64_t tried_ns;
};

void otel_process_release(struct otel_process *process);

/* Replaces the contents by those of a ProcessContext message. */
void otel_process_parse(struct otel_process *process, struct bytes payload);

/*
 * Reads the context from a live process, unless that was tried in the last 20 ms. On failure the
 * old contents stay. On success `keep` takes over the old payload, to which labels may still point.
 */
void otel_process_refresh(struct otel_process *process, uint32_t pid, string_vec *keep);
