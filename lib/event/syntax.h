/*
 * The event grammar: NAME[(KEY=VALUE[:TYPE],...)][/TERM,.../][:u|:k][@FILE], or a group of such
 * events, {EVENT,...}[:u|:k].
 */
#pragma once

#include "lib/base/error.h"
#include "lib/base/vec.h"
#include "lib/event/expression.h"
#include "lib/record/sampling.h"
#include "sdt/side.h"

struct value_type {
	enum value_form {
		FORM_NATURAL, /* the type in the marker's SDT note */
		FORM_SIGNED,
		FORM_UNSIGNED,
		FORM_HEX,
		FORM_FLOAT,
		FORM_STRING,   /* a pointer to text */
		FORM_CHARS,    /* an inline char array */
		FORM_SYMBOL,   /* an address */
		FORM_DEMANGLE, /* a pointer to a mangled name */
	} form;
	uint32_t size; /* in bytes */
};

enum {
	DEEPEST_DEREFERENCE = 8,
	LONGEST_PROBE_STRING = 2000
};

/* An argument with this key gives the period of each hit. */
#define WEIGHT_KEY "weight"

struct argument_spec {
	char *key;
	uint32_t number; /* N of argN, or 0 if there is an expression */
	struct expression expression;
	uint32_t depth;
	int64_t offsets[DEEPEST_DEREFERENCE]; /* innermost first */
	struct value_type type;

	/* Debug info may add these: see lib/probe/typed/arguments.h. */
	uint32_t bit_offset, bit_size;
	const struct argument_spec *length; /* of a string */

	/* If set, the value is that of the variable at this ELF address, whatever `number` is. */
	uint64_t variable_addr;
	const value_names *names; /* for its numbers, or NULL */
};

enum event_kind {
	EVENT_COUNTER,	  /* a clock, or a software or hardware counter */
	EVENT_WATCHPOINT, /* mem:SYMBOL */
	EVENT_TRACEPOINT, /* SYSTEM:NAME, in the kernel */
	EVENT_MARKER,	  /* %provider:name, a uprobe on an SDT marker */
	EVENT_FUNCTION,	  /* func:NAME, uprobes on a function's entry or exits */
	EVENT_OFF_CPU,	  /* --off-cpu: switch records, and if allowed a sample at each switch */
	EVENT_KINDS,
};

enum event_use {
	USE_SAMPLE,
	USE_SET_LABEL,
	USE_OPEN, /* opens a span */
	USE_CLOSE,
	USE_ANALYSIS, /* an option has added it, and only that option's analysis sees its hits */
};

/* For USE_ANALYSIS. */
enum event_analysis {
	ANALYSIS_NONE,
	ANALYSIS_GOROUTINES,
	ANALYSIS_HEAP,
	ANALYSIS_API, /* also for its span, whose arguments only the analysis reads */
};

struct event_spec {
	char *text; /* as typed */
	char *name;
	VEC(struct argument_spec) arguments;
	struct sampling sampling;
	string_vec pmu_terms; /* if there are any, `name` is a PMU's */
	uint32_t group;	      /* the position + 1 of the first spec of its group, or 0 */
	char *alias;	      /* from name= */
	char *unit;	      /* of its weight */
	uint64_t length;      /* the bytes that a watchpoint covers, or 0 */
	bool stops_at_tail_calls;
	bool has_return_probes; /* its calls are timed by uretprobes */
	bool user_only, kernel_only;
	uint8_t precision;
	char *file;
	char *filter;
	enum event_use use;
	uint32_t span; /* which span or label setter it belongs to, from 1 */
	bool nests;
	/* -e with retval: calls are paired with their returns as in a span, but shown as hits. */
	bool reports_hits;

	enum event_analysis analysis;
	bool has_own_program;  /* the analysis attaches a BPF program, which drops most hits */
	bool is_optional;      /* a function that the target lacks is left out */
	string_vec returns_of; /* if there are any, only these functions' return instructions are
				  probed */
	VEC(uint64_t) calls;   /* if there are any, the calls at these ELF addresses of `file` are
				  probed instead of the entry */
};

typedef VEC(struct event_spec) event_specs;

/* Appends the events in the value of one -e. */
struct error *event_specs_parse(event_specs *specs, const char *text);
void event_specs_release(event_specs *specs);

/* The kind of event, judging by the spec's name. */
enum event_kind spec_kind(const struct event_spec *spec);

static inline bool spec_is_function(const struct event_spec *spec)
{
	return spec_kind(spec) == EVENT_FUNCTION;
}

/* The FILE of func:NAME@FILE that stands for the kernel. */
#define KERNEL_FILE "kernel"

/* Whether it is func:FILE:LINE. */
bool spec_is_line(const struct event_spec *spec);
bool spec_has_return_value(const struct event_spec *spec);

/* Shallow copies of a function's spec, with the arguments of its entry and those of its return. */
struct split_spec {
	struct event_spec entry, exit;
};

struct split_spec spec_split_at_return(const struct event_spec *spec);
void split_spec_release(struct split_spec *parts);

/* Whether the spec is --span func:NAME with no --until, and so times each call. */
bool spec_times_calls(const event_specs *all, const struct event_spec *spec);

/* Each parses an option's or a term's value into `sampling`. */
struct error *sampling_parse_frequency(struct sampling *sampling, const char *text);
struct error *sampling_parse_period(struct sampling *sampling, const char *text);
struct error *sampling_parse_call_graph(struct sampling *sampling, const char *text);

struct error *value_type_parse(const char *text, struct value_type *out);

/* Whether a filter, which may be NULL, has that word. */
bool filter_mentions(const char *filter, const char *word);
