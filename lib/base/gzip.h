/* The gzip container, through zlib. */
#pragma once

#include "lib/base/buffer.h"

/* Appends `plain`, compressed. */
void gzip_add(struct buffer *out, struct bytes plain);
