/* Offsets and sizes in the Zend Engine's structs. layout.txt says what each is. */
#pragma once

#include <linux/types.h>

struct __attribute__((may_alias)) php_layout {
	__u32 version; /* the module API's number */
	__u32 top_call_flag, immutable_flag, trampoline_flag;
	__u16 globals_frame, globals_exception_ops, globals_fiber, fiber_bottom;
	__u16 frame_opline, frame_function, frame_call_info, frame_previous;
	__u16 function_flags, function_name, function_scope, function_op_count, function_ops;
	__u16 function_file, function_first_line;
	__u16 class_name, op_size, op_line, string_length, string_text;
};
