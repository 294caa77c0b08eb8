/*
 * The names and lines of Java methods. A method stays at its address until its class is unloaded,
 * and HotSpot counts unloaded classes. While that count stands still, nothing is read twice.
 */
#pragma once

#include "lib/runtime/jvm/state.h"

struct jvm_class {
	uint64_t pool, pool_cache, loader;
	const char *name, *file;
	bool is_hidden; /* Java's own stack traces leave its frames out */
	struct sighting seen;
	uint64_t used_ns; /* the time of the sample for which it was last read */
};

struct jvm_method {
	struct vm_function function;
	struct jvm_class *holder;
	uint64_t const_method;
	uint16_t name_index;
	struct code_range bytecode;
	struct bytes lines; /* as HotSpot has compressed them */
	struct sighting seen;
	uint64_t used_ns; /* the time of the sample for which it was last read */
};

/* Finds the count of unloaded classes, and notes which class loaders there are now. */
void jvm_methods_init(struct jvm *jvm);

/* The method that a Method* pointed to at the time of the sample, or NULL if that is not known. */
struct jvm_method *jvm_method(struct jvm *jvm, uint64_t addr);

/* The source line of a bytecode index, or 0. */
uint32_t jvm_method_line(const struct jvm *jvm, const struct jvm_method *method, int64_t bci);

/* Appends the Symbol at that index of a constant pool. */
bool jvm_read_pool_symbol(struct jvm *jvm, uint64_t pool, uint64_t index, struct buffer *out);
