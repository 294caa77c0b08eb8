/* The source that reads prof.data. */
#pragma once

#include "lib/file/stream.h"
#include "lib/profile/profile.h"

/*
 * Reads from `fd`, which may be a pipe, into `profile` and `sink`. Damage and a missing end are not
 * errors: all that can be read is delivered, and the profile gets a note of what could not.
 */
struct error *recording_read(int fd, struct profile *profile, struct sample_sink *sink);
struct error *recording_read_stream(struct stream *in, struct profile *profile,
				    struct sample_sink *sink);
