/* One sample in full, as prof script prints it. */
#pragma once

#include "lib/base/json.h"
#include "lib/symbol/symbolizer.h"

struct sample_printer {
	const struct profile *profile;
	struct symbolizer *symbolizer;
	bool shows_origin; /* each sample's host and file */
	struct json json;
	struct buffer text, scratch;
	id_vec locations;
	VEC(struct trace_format *) formats; /* by event, once they are needed */
	field_list fields;
	/* Each symbolizer location is formatted once, and its text is cached here. */
	struct interner formatted;
	id_vec formatted_by_location;
};

/* With `shows_origin`, each sample names the host and the recording that it came from. */
void sample_printer_init(struct sample_printer *printer, const struct profile *profile,
			 struct symbolizer *symbolizer, bool shows_origin);

/* Use only one of these two with a given printer, because it caches formatted frames. */
void print_sample_text(struct sample_printer *printer, const struct sample *sample, FILE *out);
void print_sample_json(struct sample_printer *printer, const struct sample *sample, FILE *out);

void sample_printer_release(struct sample_printer *printer);
