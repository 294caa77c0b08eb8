/*
 * Turns frames into the names that views show. The recording has each frame's function symbol. If
 * the matching binary is available, its debug info adds the source line and the inlined functions,
 * so one frame becomes one or more locations. Each frame is symbolized once.
 */
#pragma once

#include "lib/object/store.h"
#include "lib/profile/profile.h"
#include "lib/symbol/homonyms.h"

/* One inlining level of a frame. `function`, `dso` and `file` are string ids in struct tables. */
struct location {
	uint32_t function; /* demangled; MODULE+0xOFFSET if there is no symbol */
	uint32_t dso;	   /* the module's short name */
	uint32_t file;
	uint32_t line;
	uint32_t frame;
	uint32_t definition; /* id in symbolizer->homonyms; 0 if there is no symbol */
	bool named;
	bool has_debug_info; /* debug info describes the function and its inlined calls */
	bool inlined;	     /* inlined into the next location */
};

/* A frame's indexes in symbolizer->locations, innermost first. Never empty. */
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

/* Details to omit from a module's names in a diff, because the other recording cannot match. */
struct module_limits {
	bool no_addresses; /* omit addresses and lines; all code without symbols is "(no name)" */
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

struct symbolizer {
	struct tables *tables;
	struct object_store *objects;

	/* Optional settings, to be made before the first look-up. */
	struct name_rewriter rewriter;
	bool no_inlines;
	VEC(struct module_limits) limits; /* by module */
	struct interner allowed_symbols;
	/* If set, decides whether to do the slow reading of an object's debug info. */
	bool (*may_read_debug_info)(struct symbolizer *symbolizer, struct object *object);

	/* Maintained by the symbolizer. */
	VEC(struct location) locations;
	VEC(struct location_range) by_frame;
	id_vec readable; /* demangled string ids, indexed by 2 * the mangled id, plus 1 for Ada */
	struct homonyms homonyms;
	id_vec shown;		/* by definition: the name after adding its suffix and rewriting */
	uint32_t queued_frames; /* the highest frame id that has been queued */
	VEC(id_vec) queues;	/* frames not yet symbolized, with one queue for each module name */
	struct map queue_by_name; /* index in `queues` + 1, keyed by the module's short name */
	VEC(struct module_view) modules;
	struct map held; /* by id: the objects whose `holders` count this symbolizer */
	struct debuginfo *debuginfo;
	struct buffer scratch;
};

void symbolizer_init(struct symbolizer *symbolizer, struct tables *tables,
		     struct object_store *objects);
void symbolizer_release(struct symbolizer *symbolizer);

/* Drops all cached ids. Call it when the tables have been reset. */
void symbolizer_forget(struct symbolizer *symbolizer);

/*
 * Symbolizes the frame together with all other frames of its module, so that for a complete
 * recording every homonym is known from the start. During a live run, a later sample can still add
 * a suffix to an existing location's name.
 */
struct location_range symbolizer_resolve(struct symbolizer *symbolizer, uint32_t frame);

static inline struct location_range symbolizer_locations(struct symbolizer *symbolizer,
							 uint32_t frame)
{
	if (frame < symbolizer->by_frame.count && symbolizer->by_frame.items[frame].end)
		return symbolizer->by_frame.items[frame];
	return symbolizer_resolve(symbolizer, frame);
}

/* The index in symbolizer->locations of a stack's innermost location. */
uint32_t symbolizer_leaf(struct symbolizer *symbolizer, uint32_t stack);

/* Sets `out` to the indexes of all locations of a stack, leaf first. */
void symbolizer_stack(struct symbolizer *symbolizer, uint32_t stack, id_vec *out);

/* The object for a module, or NULL if the module is not backed by one. */
struct object *symbolizer_object(struct symbolizer *symbolizer, uint32_t module);

/* The string "FILE:LINE" for the location at that position, or 0 if it has no line. */
uint32_t symbolizer_source_line(struct symbolizer *symbolizer, uint32_t position);

/* What JSON calls the frame: as module_frame_kind() does, or "go" if its file shows that. */
const char *symbolizer_frame_kind(struct symbolizer *symbolizer, uint32_t frame);
