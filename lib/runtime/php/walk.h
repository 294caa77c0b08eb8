/*
 * Walks PHP's chain of zend_execute_data: see lib/runtime/interpreter/walk.h.
 *
 * A frame's position is its line, which each instruction holds. Internal functions have frames too,
 * which are left out, as their native frames show them. The chain starts in a global variable, so
 * it is read for any thread; the recorder keeps it only for one that runs PHP.
 */
#pragma once

#include "lib/runtime/interpreter/walk.h"
#include "lib/runtime/php/layout.h"

#define PHP(w) LAYOUT(w, struct php_layout)

enum {
	INTERNAL_FUNCTION = 1,
	USER_FUNCTION = 2,
	EVAL_CODE = 4,
	STRING_TYPE = 6, /* in the low four bits of a zend_string's fifth byte */
	LONGEST_STRING = 1 << 20,
	EXCEPTION_OPS = 3,

	/* The offsets in pt_regs of the registers in which GCC's build keeps the frame and opline.
	 */
	FRAME_REGISTER = IS_ARM64 ? 27 * 8 : 8,	 /* x27, or r14 */
	OPLINE_REGISTER = IS_ARM64 ? 28 * 8 : 0, /* x28, or r15 */
};

/* What the walk keeps in `saved`. */
enum {
	SAVED_FUNCTION_START /* the first word of the frame's function: its type and flags */
};

WALK_FUNCTION int begin_walk(struct frame_walk *w)
{
	if (!w)
		return false;
	w->frame = user_word(w->state + PHP(w)->globals_frame);

	/* A fiber's chain goes on into that of its caller, but its native stack does not. */
	__u64 fiber = PHP(w)->globals_fiber ? user_word(w->state + PHP(w)->globals_fiber) : 0;

	w->last_frame = fiber ? user_word(fiber + PHP(w)->fiber_bottom) : 0;
	return true;
}

/* Points `field` at the text of a zend_string, or empties it for NULL. False if it is not one. */
WALK_FUNCTION int find_string(struct frame_walk *w, struct field_source *field, __u64 object)
{
	__u64 string[3];

	if (!w || !field || !field_changes(field, object) || !object)
		return true;
	field->is_absent = !read_user(string, sizeof(string), object);
	if (field->is_absent)
		return true;
	field->address = object + PHP(w)->string_text;
	field->size = string[2];
	return (string[0] >> 32 & 0x0f) == STRING_TYPE && field->size < LONGEST_STRING;
}

/* Code in the opcode cache stays where it is until that cache is restarted. */
static __always_inline __u64 code_stamp(struct frame_walk *w,
					__u64 function __attribute__((unused)))
{
	return w->saved[SAVED_FUNCTION_START] >> 8 * (PHP(w)->function_flags & 7) &
	       PHP(w)->immutable_flag;
}

WALK_FUNCTION int find_fields(struct frame_walk *w, __u64 function)
{
	if (!w || !read_object(w, function, PHP(w)->function_first_line + 4))
		return false;

	const struct php_layout *layout = PHP(w);
	struct field_source *class = &w->fields[FIELD_CLASS];
	__u64 name = object_word(w, layout->function_name), class_name = 0;
	__u64 scope = name ? object_word(w, layout->function_scope) : 0;
	__u8 type = object_byte(w, 0);

	w->first_line = object_u32(w, layout->function_first_line);
	w->code.start = object_word(w, layout->function_ops);
	w->code.size = object_u32(w, layout->function_op_count) * layout->op_size;
	w->code.is_trampoline = !!(object_u32(w, layout->function_flags) & layout->trampoline_flag);
	if (scope && !read_user(&class_name, sizeof(class_name), scope + layout->class_name))
		*class = (struct field_source){ .object = scope, .is_absent = true };
	else if (!find_string(w, class, class_name))
		return false;
	return (type == USER_FUNCTION || type == EVAL_CODE) &&
	       find_string(w, &w->fields[FIELD_NAME], name) &&
	       find_string(w, &w->fields[FIELD_FILE], object_word(w, layout->function_file));
}

WALK_FUNCTION int step_walk(struct frame_walk *w)
{
	if (!w || !read_object(w, w->frame, PHP(w)->frame_previous + 8))
		return false;

	const struct php_layout *layout = PHP(w);
	__u64 frame = w->frame, function = object_word(w, layout->frame_function);
	__u64 opline = object_word(w, layout->frame_opline);
	bool is_entry = object_u32(w, layout->frame_call_info) & layout->top_call_flag;
	__u32 line = NO_POSITION;

	w->frame = frame == w->last_frame ? 0 : object_word(w, layout->frame_previous);
	w->saved[SAVED_FUNCTION_START] = user_word(function);
	if (!function || (w->saved[SAVED_FUNCTION_START] & 0xff) == INTERNAL_FUNCTION) {
		w->head.is_in_builtin |= !w->head.count;
		return true;
	}
	if (!find_code(w, function, 0))
		return false;
	if (w->code.is_trampoline) /* it is about to be replaced by the frame of __call() */
		return true;
	/* The running frame's opline is in a register, and is saved only before calls and errors.
	 */
	if (!w->head.count && user_register(FRAME_REGISTER) == frame &&
	    user_register(OPLINE_REGISTER) - w->code.start < w->code.size)
		opline = user_register(OPLINE_REGISTER);
	if (opline - w->code.start < w->code.size) {
		if (!read_user(&line, sizeof(line), opline + layout->op_line))
			line = NO_POSITION;
	} else if (opline - (w->state + layout->globals_exception_ops) >=
		   (__u64)EXCEPTION_OPS * layout->op_size) {
		return false;
	}
	return add_frame(w, line, is_entry ? ENTRY_WITHOUT_ADDRESS : NOT_AN_ENTRY);
}

static __always_inline void read_variables(struct frame_walk *w __attribute__((unused)))
{
}
