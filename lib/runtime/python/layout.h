/* Offsets and sizes in CPython's structs. layout.txt says what each is; 0 if a version lacks it. */
#pragma once

#include <linux/types.h>

struct __attribute__((may_alias)) python_layout {
	__u16 version; /* the N of 3.N */
	__u16 interpreters, next_interpreter, threads, next_thread, thread_id, thread_frame;
	__u16 thread_cframe, cframe_frame, cframe_previous;
	__u16 frame_previous, frame_code, frame_position, frame_owner, frame_is_entry, frame_locals;
	__u16 code_name, code_file, code_first_line, code_lines, code_instructions, code_size;
	__u16 code_first_traceable, code_names, code_cell_names, code_free_names;
	__u16 code_version, frame_function, function_version;
	__u16 type_size, type_flags, type_dict_offset, type_keys;
	__u16 ascii_size, compact_size, tuple_items;
	__u16 dict_keys, dict_values, keys_count, keys_indices, values_items;

	/* How much of a frame and of a code object the walker needs. */
	__u16 frame_bytes, code_bytes;

	__s32 loop_distance; /* from the configuration's state to the evaluation loop; 0 if unknown
			      */
};
