/* Private to lib/file: what a recording says about its run, as bytes, in both directions. */
#pragma once

#include "lib/file/format.h"
#include "lib/profile/profile.h"

/* Each pair appends the body of one section, and reads it back. */
void run_encode(struct buffer *out, const struct profile *profile);
void run_decode(struct cursor *body, struct profile *profile);

void event_encode(struct buffer *out, const struct profile *profile, size_t index);
void event_decode(struct cursor *body, struct profile *profile);

void status_encode(struct buffer *out, const struct profile *profile);
void status_decode(struct cursor *body, struct profile *profile);
