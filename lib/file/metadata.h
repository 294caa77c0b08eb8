/* Private to lib/file: encodes and decodes the run, event and status sections. */
#pragma once

#include "lib/file/format.h"
#include "lib/profile/profile.h"

/* Each _encode function appends the body of one section, and its _decode function parses it. */
void run_encode(struct buffer *out, const struct profile *profile);
void run_decode(struct cursor *body, struct profile *profile);

void event_encode(struct buffer *out, const struct profile *profile, size_t index);
void event_decode(struct cursor *body, struct profile *profile);

void status_encode(struct buffer *out, const struct profile *profile);
void status_decode(struct cursor *body, struct profile *profile);
