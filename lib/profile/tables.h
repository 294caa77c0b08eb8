/*
 * The interned strings, modules, functions, frames, stacks, threads and value sets that samples
 * refer to, so that a sample is just a few 32-bit ids. Id 0 always means none. An entry refers only
 * to entries that were added before it, so a file can define them incrementally.
 */
#pragma once

#include "lib/base/intern.h"
#include "lib/object/object.h"
#include "lib/record/field.h"

/* The numbers are stored in recordings. */
enum module_kind {
	MODULE_FILE = OBJECT_FILE,
	MODULE_VDSO = OBJECT_VDSO,
	MODULE_ANONYMOUS = OBJECT_ANONYMOUS, /* its addresses are run-time addresses */
	/* Its addresses are offsets from the kernel's first address. */
	MODULE_KERNEL,
	MODULE_UNKNOWN,
	/*
	 * Managed code: the module is a source file. A function's `start` is its first line, and a
	 * frame's `offset` is its current line, or 0 if that is not known, plus FRAME_IS_INLINED.
	 */
	MODULE_PYTHON,
	MODULE_RUBY,
	MODULE_PHP,
	/* The frames of these two are on the native stack, and end where it does. */
	MODULE_JAVA,
	MODULE_JAVASCRIPT,
	MODULE_KIND_COUNT,
};

struct module {
	uint64_t size, mtime_ns; /* tell builds apart when there is no build ID */
	uint32_t path;
	uint32_t build_id; /* a string of its bytes */
	uint16_t kind;
	uint16_t is_interpreter; /* 1 if its frames only run managed ones */
	/*
	 * Enum object_problem: why the recorder could not read the file; if set, the module's
	 * addresses are file offsets.
	 */
	uint32_t problem;
};

static inline bool module_is_managed(const struct module *module)
{
	return module->kind >= MODULE_PYTHON;
}

/* What JSON calls the frames of that kind of module, such as "kernel" or "python". */
const char *module_frame_kind(enum module_kind kind);

struct function {
	uint64_t start;
	uint32_t module;
	uint32_t name; /* as in the symbol table */
};

struct frame {
	uint32_t function;
	uint32_t offset; /* from the function's start */
};

/* Set in the `offset` of a managed frame that a JIT compiler has inlined into its caller. */
#define FRAME_IS_INLINED (UINT32_C(1) << 31)

/*
 * In a native frame that a view has made, the same bit says that the bits above FRAME_OFFSET_BITS
 * count the innermost inlined functions that are not to be shown.
 */
enum {
	FRAME_OFFSET_BITS = 26,
	MAX_HIDDEN_INLINES = 31,
};

static inline uint32_t frame_offset_hiding(uint32_t offset, uint32_t inlines)
{
	return FRAME_IS_INLINED | MIN(inlines, (uint32_t)MAX_HIDDEN_INLINES) << FRAME_OFFSET_BITS |
	       offset;
}

static inline uint32_t native_frame_hidden_inlines(const struct frame *frame)
{
	return frame->offset & FRAME_IS_INLINED
		       ? frame->offset >> FRAME_OFFSET_BITS & MAX_HIDDEN_INLINES
		       : 0;
}

static inline uint32_t native_frame_offset(const struct frame *frame)
{
	return frame->offset & FRAME_IS_INLINED ? frame->offset % (1 << FRAME_OFFSET_BITS)
						: frame->offset;
}

/* A stack is its leaf frame and the stack of its caller. */
struct stack_node {
	uint32_t caller;
	uint32_t frame;
};

struct thread_name {
	uint32_t pid, tid;
	uint32_t comm;
	uint32_t cgroup; /* its path; 0 if the samples do not say */
	/*
	 * Strings that identify the thread's recording; they are set by lib/query/selection.c, and
	 * never stored in a file.
	 */
	uint32_t host, file;
	uint32_t time; /* likewise, the name of the sample's interval, for -s time */
};

/* A label, an argument, or with key 0 a cell of a report. */
struct value {
	uint64_t bits; /* the number, or for VALUE_TEXT a string id */
	uint32_t key;
	uint16_t kind;
	uint16_t cut; /* 1 if the text was truncated */
};

struct values {
	const struct value *items;
	size_t count;
};

/* A mapping, kept for a stack copy that has yet to be unwound. */
struct region {
	uint64_t start, end, bias;
	uint64_t module;
};

/* The length of a span, and its rank among all spans of its event. Only views make these. */
struct span_duration {
	uint64_t ns;
	uint64_t shorter, not_longer, all;
};

struct tables {
	struct interner strings;
	struct table modules, functions, frames, stacks, threads, durations;
	struct interner sets;	 /* arrays of struct value */
	struct interner layouts; /* sorted arrays of struct region */
	uint32_t generation;	 /* incremented whenever all ids become invalid */
};

void tables_init(struct tables *tables);
void tables_release(struct tables *tables);

/* Empties the tables and increments `generation`, which code that caches ids must check. */
void tables_reset(struct tables *tables);

size_t tables_memory(const struct tables *tables);

uint32_t tables_add_object(struct tables *tables, const struct object *object);

/* Returns a stack of one synthetic frame with these names, for cost that has no real stack. */
uint32_t tables_add_placeholder(struct tables *tables, const char *module, const char *function);

/*
 * Describes the ELF image of a module; the path points into the tables. False for kernel and
 * unknown modules, and for a file that the recorder could not read.
 */
bool tables_module_identity(const struct tables *tables, uint32_t module,
			    struct object_identity *out);

/* Appends the value as text, followed by "..." if it was truncated. A null appends nothing. */
void value_format(struct buffer *out, const struct tables *tables, const struct value *value);

/* NULL if the set has no such key. */
const struct value *values_find(struct values values, uint32_t key);

static inline uint32_t tables_add_text(struct tables *t, const char *text)
{
	return interner_add(&t->strings, bytes_of(text));
}

/*
 * Returns the stack that is `caller` plus one more frame. Most nodes have the id that follows their
 * caller's. Such a node is found by looking there, and is never put in the hash index.
 */
static inline uint32_t tables_push_frame(struct tables *t, uint32_t caller, uint32_t frame)
{
	const struct stack_node node = { caller, frame };

	if (caller + 1 == t->stacks.count)
		return table_append(&t->stacks, &node);

	const struct stack_node *next = table_get(&t->stacks, struct stack_node, caller + 1);

	return next->caller == caller && next->frame == frame ? caller + 1
							      : table_add(&t->stacks, &node);
}

static inline uint32_t tables_add_set(struct tables *t, const struct value *items, size_t count)
{
	return interner_add(&t->sets, (struct bytes){ items, count * sizeof(*items) });
}

static inline struct bytes tables_string(const struct tables *t, uint32_t id)
{
	return interner_get(&t->strings, id);
}

static inline const char *tables_text(const struct tables *t, uint32_t id)
{
	return tables_string(t, id).data;
}

static inline struct values tables_set(const struct tables *t, uint32_t id)
{
	struct bytes bytes = interner_get(&t->sets, id);

	return (struct values){ bytes.data, bytes.size / sizeof(struct value) };
}

/* The pointers that these return become invalid when an entry is added to the same table. */
static inline const struct module *tables_module(const struct tables *t, uint32_t id)
{
	return table_get(&t->modules, struct module, id);
}

static inline const struct function *tables_function(const struct tables *t, uint32_t id)
{
	return table_get(&t->functions, struct function, id);
}

static inline const struct frame *tables_frame(const struct tables *t, uint32_t id)
{
	return table_get(&t->frames, struct frame, id);
}

static inline const struct stack_node *tables_stack(const struct tables *t, uint32_t id)
{
	return table_get(&t->stacks, struct stack_node, id);
}

static inline const struct thread_name *tables_thread(const struct tables *t, uint32_t id)
{
	return table_get(&t->threads, struct thread_name, id);
}

static inline const struct function *tables_frame_function(const struct tables *t, uint32_t frame)
{
	return tables_function(t, tables_frame(t, frame)->function);
}

static inline const struct module *tables_frame_module(const struct tables *t, uint32_t frame)
{
	return tables_module(t, tables_frame_function(t, frame)->module);
}

/* 0 for a managed frame. */
static inline uint64_t tables_frame_address(const struct tables *t, uint32_t frame)
{
	if (module_is_managed(tables_frame_module(t, frame)))
		return 0;
	return tables_frame_function(t, frame)->start + native_frame_offset(tables_frame(t, frame));
}
