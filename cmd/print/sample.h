/* One sample in full, as prof script prints it. */
#pragma once

#include "lib/base/json.h"
#include "lib/symbol/symbolizer.h"

/* The parts of the text layout, in the order of SAMPLE_FIELD_NAMES. */
enum sample_field {
	SHOWS_COMM = 1,
	SHOWS_PID = 2,
	SHOWS_TID = 4,
	SHOWS_CPU = 8,
	SHOWS_TIME = 0x10,
	SHOWS_PERIOD = 0x20,
	SHOWS_EVENT = 0x40,
	SHOWS_TRACE = 0x80,
	SHOWS_IP = 0x100,
	SHOWS_SYM = 0x200,
	SHOWS_SYMOFF = 0x400,
	SHOWS_DSO = 0x800,
	SHOWS_LABELS = 0x1000,
	SHOWS_SRCLINE = 0x2000,
	SHOWS_ADDR = 0x4000,

	USUAL_SAMPLE_FIELDS = SHOWS_SRCLINE - 1,
	SHOWS_FRAMES = SHOWS_IP | SHOWS_SYM | SHOWS_DSO | SHOWS_SRCLINE,
};

#define SAMPLE_FIELD_NAMES \
	"comm pid tid cpu time period event trace ip sym symoff dso labels srcline addr"

/* Parses the value of -F: a list of names, or of +NAME and -NAME to change `*fields`. */
struct error *sample_fields_parse(const char *text, unsigned int *fields);

struct sample_printer {
	const struct profile *profile;
	struct symbolizer *symbolizer;
	bool shows_origin;  /* each sample's host and file */
	unsigned int shown; /* of enum sample_field */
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

/* Adds "stack_end" and "stack" to the object that is open in the printer's `json`. */
void json_stack_members(struct sample_printer *printer, uint32_t stack, enum stack_end end);

void sample_printer_release(struct sample_printer *printer);
