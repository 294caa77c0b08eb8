/*
 * What to call a frame. The recording has the name of its function; a matching binary at hand adds
 * the line, and the functions that were inlined there. Each frame is worked out once.
 */
#pragma once

#include "lib/object/store.h"
#include "lib/profile/profile.h"
#include "lib/symbol/homonyms.h"

/* One level of a frame. Its members are strings of the tables. */
struct location {
	uint32_t function; /* readable; MODULE+0xOFFSET if it has no name */
	uint32_t dso;	   /* the module's short name */
	uint32_t file;
	uint32_t line;
	uint32_t frame;
	uint32_t definition; /* in naming->homonyms; 0 if it has no name */
	bool named;
	bool has_debug_info; /* that describes the function, and what was inlined into it */
	bool inlined;	     /* into the next place */
};

/* Positions in naming->places, innermost first. Never empty. */
struct location_range {
	uint32_t first, end;
};

struct module_view {
	uint32_t dso;
	struct object *object;
	enum {
		ADA_UNKNOWN,
		ADA_NO,
		ADA_YES
	} is_ada;
};

/* What a comparison leaves out of a module's names, because the other side cannot match it. */
struct module_limits {
	bool no_addresses; /* nor line numbers; all its nameless code goes by one name */
	bool no_debug_info;
	bool only_allowed_symbols;
};

enum name_kind {
	NAME_FUNCTION,
	NAME_MODULE,
	NAME_SOURCE_LINE,
};

/* Edits each name before it is interned. A zeroed one leaves names as they are. */
struct name_rewriter {
	void (*apply)(const void *rules, enum name_kind kind, struct buffer *text);
	const void *rules;
};

/* Set the first group of members and leave the rest zero. */
struct symbolizer {
	struct tables *tables;
	struct object_store *objects;
	struct name_rewriter rewriter;
	bool no_inlines;
	VEC(struct module_limits) limits; /* by module */
	struct interner allowed_symbols;
	/* Optional: whether to read an object's lines and inlines, which can take long. */
	bool (*may_read_source)(struct symbolizer *symbolizer, struct object *object);

	VEC(struct location) locations;
	VEC(struct location_range) by_frame;
	id_vec readable; /* by twice the string of a mangled name, plus 1 for Ada */
	struct homonyms homonyms;
	id_vec shown;		  /* the name of each definition, with its suffix and rewritten */
	uint32_t queued_frames;	  /* the highest that has been put in a queue */
	VEC(id_vec) queues;	  /* of frames that have no places yet */
	struct map queue_by_name; /* position + 1, by the string of a module's short name */
	VEC(struct module_view) modules;
	struct debuginfo *sources;
	struct buffer scratch;
};

void symbolizer_release(struct symbolizer *symbolizer);

/* To be called when the tables have been reset. */
void symbolizer_forget(struct symbolizer *symbolizer);

/*
 * Also works out the other frames of the module, so that a view of a recording that has been read
 * knows all homonyms from the start. While samples are still coming, a place may be renamed.
 */
struct location_range symbolizer_resolve(struct symbolizer *symbolizer, uint32_t frame);

static inline struct location_range symbolizer_locations(struct symbolizer *symbolizer,
							 uint32_t frame)
{
	if (frame < symbolizer->by_frame.count && symbolizer->by_frame.items[frame].end)
		return symbolizer->by_frame.items[frame];
	return symbolizer_resolve(symbolizer, frame);
}

/* The innermost place of a stack; its position in naming->places. */
uint32_t symbolizer_leaf(struct symbolizer *symbolizer, uint32_t stack);

/* Sets `out` to the positions of all places of a stack, leaf first. */
void symbolizer_stack(struct symbolizer *symbolizer, uint32_t stack, id_vec *out);

/* The file that stands for a module on this machine, or NULL if none can. */
struct object *symbolizer_object(struct symbolizer *symbolizer, uint32_t module);

/* The string "FILE:LINE" for the location at that position, or 0 if it has no line. */
uint32_t symbolizer_source_line(struct symbolizer *symbolizer, uint32_t position);
