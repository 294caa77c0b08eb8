/*
 * OTLP requires a build ID for every mapping. Code without a GNU build ID gets OpenTelemetry's
 * htlhash: a truncated SHA-256 of the file's first and last 4 KiB and its length.
 */
#pragma once

#include "lib/symbol/symbolizer.h"

/*
 * Appends a module's head-tail-length hash in hex. If its file is not available, as for JIT code,
 * the hash is of the recorded path, size and time: it tells modules apart, but matches no file.
 */
void htlhash_format(struct buffer *out, struct symbolizer *symbolizer, uint32_t module);
