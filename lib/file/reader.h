/* Reads prof.data, and passes its samples to a sink. */
#pragma once

#include "lib/file/stream.h"
#include "lib/profile/profile.h"

/*
 * Reads from `fd`, which may be a pipe, into `profile` and `sink`. Damage and truncation are not
 * errors: everything readable is delivered, and the profile gets a note about the rest.
 */
struct error *recording_read(int fd, struct profile *profile, struct sample_sink *sink);
struct error *recording_read_stream(struct stream *in, struct profile *profile,
				    struct sample_sink *sink);

/* Reads only the description of the run and its events. */
struct error *recording_read_head(struct stream *in, struct profile *profile);
