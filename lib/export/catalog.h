/*
 * The strings, mappings, functions and locations that pprof and OTLP both describe stacks with.
 * Each is numbered from 1 in order of first use, and only what the samples use is here.
 */
#pragma once

#include "lib/base/map.h"
#include "lib/export/shape.h"

struct catalog_mapping {
	uint32_t path, build_id;
	uint32_t module; /* in the tables; set only to tell builds without an ID apart */
};

struct catalog_function {
	uint32_t name, file;
};

struct catalog_line {
	uint32_t function, line;
};

/* A frame, with a line for each function inlined there, innermost first. */
struct catalog_location {
	uint64_t address; /* in the ELF file */
	uint32_t mapping; /* 0 for a managed frame, or a synthetic one such as "[stack cut]" */
	enum module_kind kind;
	uint32_t first_line, end_line;
};

/* A property of the sample, such as KEY_PID, that is exported as a label with this name. */
struct builtin_label {
	enum key_kind kind;
	const char *name;
};

struct catalog {
	struct export_job *job;
	struct shaper shaper;
	struct interner strings; /* escaped, so valid UTF-8 */
	struct table mappings, functions;
	VEC(struct catalog_location) locations; /* item 0 is empty */
	VEC(struct catalog_line) lines;

	id_vec stack;		  /* from catalog_load_stack(): locations, leaf first */
	VEC(struct value) labels; /* from catalog_load_labels() */
	id_vec by_string;
	struct map location_by_frames;
	struct buffer text;
};

void catalog_init(struct catalog *catalog, struct export_job *job);
void catalog_release(struct catalog *catalog);

/* These return the catalog's string id for a C string, a string id of the tables, or a value. */
uint32_t catalog_text(struct catalog *catalog, const char *text);
uint32_t catalog_string(struct catalog *catalog, uint32_t string);
uint32_t catalog_value(struct catalog *catalog, const struct value *value);

void catalog_load_stack(struct catalog *catalog, uint32_t bucket);

/*
 * Sets `labels` to the bucket's labels, followed by each of `builtins` whose name is not already a
 * label's key. `builtins` ends with a NULL name.
 */
void catalog_load_labels(struct catalog *catalog, uint32_t bucket,
			 const struct builtin_label *builtins);

/*
 * Appends a location's Line messages as protobuf field `field`. pprof and OTLP share that layout.
 */
void catalog_add_lines(const struct catalog *catalog, const struct catalog_location *location,
		       uint32_t field, struct buffer *out);

/* Appends a ValueType message, whose layout the two formats also share. */
void catalog_add_value_type(struct catalog *catalog, const char *type, const char *unit,
			    uint32_t field, struct buffer *out);

/* An event's sample type and unit by pprof's conventions, such as "cpu" and "nanoseconds". */
const char *catalog_event_type(const struct export_job *job, uint32_t event);
const char *catalog_event_unit(const struct export_job *job, uint32_t event);

/* The event's sampling period: from its frequency if it measures time, else the mean period. */
uint64_t catalog_usual_period(const struct export_job *job, uint32_t event);
