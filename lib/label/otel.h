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
 * Reads it from a live process, unless that was tried a moment ago. Keeps the old if it fails.
 * Otherwise `keep` takes over the old payload, from which labels may still borrow.
 */
void otel_process_refresh(struct otel_process *process, uint32_t pid, string_vec *keep);
