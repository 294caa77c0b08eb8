/*
 * The layout of V8's objects in one build. Most of it comes from the v8dbg_* constants, which V8
 * exports for debuggers. The script that generates them misses some fields, and layout.c has those.
 */
#pragma once

#include "lib/object/object.h"

struct v8_layout {
	uint32_t version; /* V8's major version: 11 in Node 20, 12 in Node 22, and 13 in Node 24 */
	uint32_t tagged_size;

	/* Instance types. */
	uint32_t first_nonstring, bytecode_type, code_type, stream_type, shared_type, wrapper_type;
	uint32_t script_type, scope_type, debug_info_type, function_type, array_type,
		interpreter_data_type;

	/* Offsets of fields. */
	uint32_t map_type, function_shared, shared_name, shared_script;
	uint32_t script_source, script_name, script_line_ends;
	uint32_t bytecode_data, bytecode_positions;
	uint32_t code_data, code_positions, code_stream, code_start, code_flags, code_size;
	uint32_t page_flags;

	/* Indexes in arrays. */
	uint32_t scope_local_count, scope_first_local;
	uint32_t deopt_literals, deopt_shared, deopt_inlinings;

	uint32_t baseline_kind; /* Maglev's is the next kind of code, and then Turbofan's */

	/* The length of each bytecode at each of three operand scales, if the file has that symbol.
	 */
	uint32_t bytecode_count;
	uint8_t bytecode_sizes[3 * 256];
};

/* Returns what is wrong, as struct vm_engine's inspect() does, or NULL. */
const char *v8_read_layout(const struct elf_file *file, struct v8_layout *out);
