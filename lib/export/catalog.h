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
	uint32_t mapping; /* 0 for a made-up frame */
	enum module_kind kind;
	uint32_t first_line, end_line;
};

/* What to call one of a sample's own keys, such as KEY_PID, when it goes among its labels. */
struct fact_name {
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
	struct map by_steps;
	struct buffer text;
};

void catalog_init(struct catalog *catalog, struct export_job *job);
void catalog_release(struct catalog *catalog);

/* The catalog's number for some text, for a string of the tables, or for a value as text. */
uint32_t catalog_text(struct catalog *catalog, const char *text);
uint32_t catalog_string(struct catalog *catalog, uint32_t string);
uint32_t catalog_value(struct catalog *catalog, const struct value *value);

void catalog_load_stack(struct catalog *catalog, uint32_t bucket);

/* The labels, then those of `facts` that no label hides. The list ends with a NULL name. */
void catalog_load_labels(struct catalog *catalog, uint32_t bucket, const struct fact_name *facts);

/* Appends a location's lines as that field, in the message that the two formats share. */
void catalog_add_lines(const struct catalog *catalog, const struct catalog_location *location,
		       uint32_t field, struct buffer *out);

/* Appends a ValueType, which they share too. */
void catalog_add_value_type(struct catalog *catalog, const char *type, const char *unit,
			    uint32_t field, struct buffer *out);

/* An event's type and unit, in the words that stores of profiles know. */
const char *catalog_event_type(const struct export_job *job, uint32_t event);
const char *catalog_event_unit(const struct export_job *job, uint32_t event);

/* What one of the event's samples usually stands for. */
uint64_t catalog_usual_period(const struct export_job *job, uint32_t event);
