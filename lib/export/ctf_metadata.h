/* The text that tells a reader of a CTF 1.8 trace how its streams are laid out. */
#pragma once

#include "lib/export/export.h"

/* It stands in the metadata of every trace of ours. */
#define CTF_SIGNATURE "tracer_name = \"prof\";"

/* Appends all but the classes of events. */
void ctf_describe_trace(struct buffer *out, const struct profile *profile);

/* Appends a class for samples of that event whose sets have the keys and kinds of these. */
void ctf_describe_class(struct buffer *out, const struct export_job *job, uint32_t id,
			const struct timed_sample *example);
