/* Offsets and sizes in CRuby's structs. layout.txt says what each is; 0 if a version lacks it. */
#pragma once

#include <linux/types.h>

struct __attribute__((may_alias)) ruby_layout {
	__u16 version; /* 301 for 3.1 */
	__u16 ec_stack, ec_stack_size, ec_frame, ec_thread, thread_ec, thread_vm;
	__u16 frame_size, frame_pc, frame_iseq, frame_ep;
	__u16 iseq_body, body_size, body_instructions, body_path, body_label, body_first_line;
	__u16 body_lines, body_line_count, body_line_index, line_size;
	__u16 method_definition, method_owner;
	__u16 string_pointer, string_items, array_pointer, array_items;
	__u16 old_flags, singleton_flag, class_path, class_attached, class_extension,
		extension_variables;
	__u16 table_count, table_entries;
	__u16 vm_shapes, shape_size, shape_name, shape_count, shape_parent;
};

enum {
	RUBY_SEARCHED_TLS = 1024 /* bytes, if ruby_current_ec has no symbol */
};

/* The `flags` of a code's description hold the size of an entry of its line table, and this. */
enum {
	RUBY_SINGLETON_METHOD = 1 << 8
};

/*
 * The line index is a bit vector that marks the positions at which a new entry of the line table
 * starts. Its first positions are stored as ranks, and the rest in blocks.
 */
enum {
	RUBY_RANKED_POSITIONS = 54,
	RUBY_RANKS_SIZE = 48,
	RUBY_BLOCK_POSITIONS = 512,
	RUBY_BLOCK_SIZE = 80,
};
