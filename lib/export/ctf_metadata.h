/* Writes the TSDL metadata that describes the streams of a CTF 1.8 trace. */
#pragma once

#include "lib/export/export.h"

/* This line is in the metadata of every trace that prof writes, and identifies it as prof's. */
#define CTF_SIGNATURE "tracer_name = \"prof\";"

/* Appends all of the metadata except the event classes. */
void ctf_describe_trace(struct buffer *out, const struct profile *profile);

/*
 * Appends the event class for samples with the same event as `example`, and the same keys and value
 * kinds in their arguments and labels.
 */
void ctf_describe_class(struct buffer *out, const struct export_job *job, uint32_t id,
			const struct timed_sample *example);
