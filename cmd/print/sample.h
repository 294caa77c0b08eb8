/* One sample in full, as prof script prints it. */
#pragma once

#include "lib/base/json.h"
#include "lib/symbol/symbolizer.h"

/* Set the first three members and leave the rest zero. */
struct sample_printer {
	const struct profile *profile;
	struct symbolizer *symbolizer;
	bool shows_source; /* each sample's host and file */
	struct json json;
	struct buffer text, scratch;
	id_vec locations;
	VEC(struct trace_format *) formats; /* by event, once they are needed */
	field_list fields;
	/* Each place is formatted once. */
	struct interner formatted;
	id_vec formatted_by_place;
};

/* A printer keeps to one of these. */
void print_sample_text(struct sample_printer *printer, const struct sample *sample, FILE *out);
void print_sample_json(struct sample_printer *printer, const struct sample *sample, FILE *out);

void sample_printer_release(struct sample_printer *printer);
