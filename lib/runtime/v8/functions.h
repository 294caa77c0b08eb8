/*
 * A SharedFunctionInfo describes a function in the source: its name, script and bytecode. Each
 * closure of it is a JSFunction.
 *
 * A frame refers to its JSFunction, but that is often young, and has moved by the time that it is
 * read. It therefore serves only as a hint. Bytecode and compiled code are old, and move only in a
 * major collection.
 */
#pragma once

#include "lib/runtime/v8/scripts.h"

struct v8_function {
	struct vm_function function;
	struct v8_script *script;
	uint64_t shared, scope; /* its SharedFunctionInfo and its ScopeInfo */
	uint64_t data;		/* its bytecode or baseline code, when last seen */
	struct sighting seen;
};

struct v8_bytecode {
	uint64_t value;
	struct v8_function *function;
	uint32_t length;
	uint64_t table; /* its SourcePositionTable, which V8 may put off making */
	struct bytes positions;
	int64_t line_offset; /* the last one that was looked up, and its line */
	uint32_t line;
	uint64_t checked_with; /* the closure of the frame for which it was last read */
	struct sighting seen;
};

/* The function of a SharedFunctionInfo or of its wrapper. NULL if it is neither, or has no script.
 */
struct v8_function *v8_function(struct v8 *v8, uint64_t shared);

/* The SharedFunctionInfo of a closure. If the closure has moved, the result may be anything. */
uint64_t v8_closure_shared(struct v8 *v8, uint64_t closure);

/* Whether the function's script can be taken to be the one that was sampled. */
bool v8_may_name(const struct v8 *v8, const struct v8_function *function);

/*
 * A function refers to its bytecode directly, or through its baseline code, or with
 * --interpreted-frames-native-stack through an InterpreterData.
 */
uint64_t v8_bytecode_in(struct v8 *v8, uint64_t data);

/* Objects from a frame that may lead to its SharedFunctionInfo. Any may be 0, or something else. */
struct v8_hints {
	uint64_t closure;
	uint64_t feedback[2];
};

/* NULL unless a function is known, or is found through `hints`, that has this BytecodeArray. */
struct v8_bytecode *v8_bytecode(struct v8 *v8, uint64_t value, const struct v8_hints *hints);

/* The bytecode that a function had when it was last read, or NULL. */
struct v8_bytecode *v8_bytecode_of(struct v8 *v8, struct v8_function *function);

/* A position in a script, and the inlined call that it is in. */
struct v8_position {
	int64_t offset;	  /* -1 if it is not known */
	int32_t inlining; /* -1 if it is not inlined */
};

struct v8_position v8_position_of(uint64_t encoded);

/* Looks up an offset in bytecode or machine code, in a SourcePositionTable. */
struct v8_position v8_find_position(struct bytes table, int64_t code_offset);

uint32_t v8_bytecode_line(struct v8_bytecode *bytecode, int64_t offset);
