/*
 * Walks CPython's frames: see lib/runtime/interpreter/walk.h.
 *
 * The thread's PyThreadState is found in the interpreters' lists by its pthread_t. That works with
 * any C library, in a stripped binary, and for a thread that has released the GIL.
 *
 * Up to 3.10, each frame has its own call of the evaluation loop, and in 3.11 an entry frame is
 * flagged. In 3.10 and 3.11, each call has a _PyCFrame on the native stack. From 3.12 on, the call
 * links a shim frame on the native stack below its entry frame.
 */
#pragma once

#include "lib/runtime/python/variables.h"

enum {
	OWNED_BY_GENERATOR = 1,
	OWNED_BY_INTERPRETER = 3, /* and higher values: a shim frame */
	MAX_INTERPRETERS = 64,
	THREADS_PER_SEARCH = 128,
	THREAD_SEARCHES = 64,
	LARGEST_PTHREAD = 4096,
	LOOP_PROLOGUE = 384,
};

/* What the walk keeps in `saved`. */
enum {
	SAVED_CFRAME,
	SAVED_CODE_TYPE,
	SAVED_RESTARTED,
	SAVED_HAS_SUBINTERPRETERS,
	SAVED_INTERPRETER, /* the next one to search */
};

/* Sets `frame` if `state` is this thread's PyThreadState, and is running Python code. */
WALK_FUNCTION int try_thread_state(struct frame_walk *w, __u64 state)
{
	if (!w)
		return false;

	const struct python_layout *layout = PYTHON(w);

	/* A pthread_t is the thread pointer on x86-64, and lies a little below it on arm64. */
	__u64 owner = user_word(state + layout->thread_id);

	if (w->thread_pointer - owner >= (IS_ARM64 ? LARGEST_PTHREAD : 1)) {
		hint_thread(w, owner, state);
		return false;
	}
	if (layout->thread_cframe)
		w->saved[SAVED_CFRAME] = user_word(state + layout->thread_cframe);
	w->frame = user_word(layout->thread_frame ? state + layout->thread_frame
						  : w->saved[SAVED_CFRAME] + layout->cframe_frame);
	/* From 3.15 on, an idle thread still has a shim frame, inside its thread state. */
	if (w->frame - state < LARGEST_PTHREAD && layout->version >= 15 &&
	    !user_word(w->frame + layout->frame_previous))
		w->frame = 0;
	return w->frame != 0;
}

/* Returns this thread's state, or else the state at which to go on. */
WALK_FUNCTION __u64 search_threads(struct frame_walk *w, __u64 state)
{
	for (int i = 0; w && i < THREADS_PER_SEARCH && state && !try_thread_state(w, state); i++)
		state = user_word(state + PYTHON(w)->next_thread);
	return state;
}

/*
 * Finds the thread's frames in the next interpreter that has any. The newest one is first in the
 * list, so a subinterpreter's frames come before those of the code that has called into it.
 */
WALK_FUNCTION int search_interpreters(struct frame_walk *w)
{
	__u64 state = 0;

	for (int i = 0; w && i < MAX_INTERPRETERS + THREAD_SEARCHES; i++) {
		__u64 interpreter = w->saved[SAVED_INTERPRETER];

		if (!state && !interpreter)
			return true;
		if (!state) {
			state = user_word(interpreter + PYTHON(w)->threads);
			w->saved[SAVED_INTERPRETER] =
				user_word(interpreter + PYTHON(w)->next_interpreter);
		}
		state = search_threads(w, state);
		if (w->frame) {
			__u64 *cache = thread_cache(w);

			if (cache)
				*cache = state;
			return true;
		}
	}
	return false;
}

WALK_FUNCTION int begin_walk(struct frame_walk *w)
{
	if (!w || !w->thread_pointer)
		return true;

	__u64 *cache = thread_cache(w), state = cache ? *cache : 0;
	__u64 interpreter = user_word(w->state + PYTHON(w)->interpreters);

	/* A thread has a state in each interpreter that it uses. */
	w->saved[SAVED_HAS_SUBINTERPRETERS] = user_word(interpreter + PYTHON(w)->next_interpreter);
	if (state && !w->saved[SAVED_HAS_SUBINTERPRETERS] && try_thread_state(w, state))
		return true;
	w->saved[SAVED_INTERPRETER] = interpreter;
	return search_interpreters(w);
}

/*
 * From 3.12 on, each code object has a serial number. In 3.11 a function gets one when a call of it
 * is specialized. Each interpreter counts by itself, so they are of no use with several.
 */
static __always_inline __u64 code_stamp(struct frame_walk *w, __u64 address)
{
	const struct python_layout *layout = PYTHON(w);
	__u32 version = 0;

	if (w->saved[SAVED_HAS_SUBINTERPRETERS])
		return 0;
	if (layout->code_version)
		read_user(&version, sizeof(version), address + layout->code_version);
	else if (layout->function_version)
		read_user(&version, sizeof(version),
			  object_word(w, layout->frame_function) + layout->function_version);
	return version;
}

WALK_FUNCTION int find_fields(struct frame_walk *w, __u64 address)
{
	if (!w || !read_object(w, address, PYTHON(w)->code_bytes))
		return false;

	const struct python_layout *layout = PYTHON(w);
	struct field_source *lines = &w->fields[FIELD_LINES];
	__u64 type = object_word(w, OBJECT_TYPE), table = object_word(w, layout->code_lines);

	if (!type ||
	    (type != w->saved[SAVED_CODE_TYPE] &&
	     type_size(w, type) != (__u64)(layout->code_size ?: layout->code_instructions)))
		return false;
	w->saved[SAVED_CODE_TYPE] = type;
	w->flags = layout->version;
	w->first_line = object_u32(w, layout->code_first_line);
	if (layout->code_instructions) {
		w->code.start = address + layout->code_instructions;
		w->code.size = 2 * object_word(w, OBJECT_SIZE);
		w->code.first_position = 2 * object_u32(w, layout->code_first_traceable);
	}
	if (field_changes(lines, table)) {
		lines->address = table + BYTES_DATA;
		lines->is_absent =
			!read_user(&lines->size, sizeof(lines->size), table + OBJECT_SIZE);
	}
	return find_string(w, &w->fields[FIELD_NAME], object_word(w, layout->code_name)) &&
	       find_string(w, &w->fields[FIELD_FILE], object_word(w, layout->code_file)) &&
	       lines->size < LONGEST_STRING;
}

/*
 * Ends a call of the evaluation loop, by moving on to the next _PyCFrame. False if that does not
 * have `previous` as its innermost frame.
 */
static __always_inline bool leave_cframe(struct frame_walk *w, __u64 previous)
{
	__u64 outer = user_word(w->saved[SAVED_CFRAME] + PYTHON(w)->cframe_previous);

	if (PYTHON(w)->version > 10 && user_word(outer + PYTHON(w)->cframe_frame) != previous)
		return false;
	w->saved[SAVED_CFRAME] = outer;
	return true;
}

WALK_FUNCTION int read_frame(struct frame_walk *w)
{
	if (!w || !read_object(w, w->frame, PYTHON(w)->frame_bytes))
		return false;

	const struct python_layout *layout = PYTHON(w);
	__u64 frame = w->frame, previous = object_word(w, layout->frame_previous);
	__u64 cframe = w->saved[SAVED_CFRAME];
	__u64 instruction = object_word(w, layout->frame_position);
	__u8 owner = layout->frame_owner ? object_byte(w, layout->frame_owner) : 0;
	bool is_flagged = layout->frame_is_entry && object_byte(w, layout->frame_is_entry);
	bool has_started = true;
	__s64 position;

	w->frame = previous;
	if (owner >= OWNED_BY_INTERPRETER) {
		mark_entry(w, frame);
		return layout->version >= 12 && owner <= OWNED_BY_INTERPRETER + 1 &&
		       (!layout->thread_cframe || leave_cframe(w, previous));
	}
	if (!find_code(w, object_word(w, layout->frame_code) & ~(__u64)POINTER_TAG, 0))
		return false;
	if (layout->code_instructions) {
		position = (__s64)(instruction - w->code.start);
		if (position < -2 || position > w->code.size)
			return false;
		/* Python's own tracebacks leave out the same frames. */
		has_started = owner == OWNED_BY_GENERATOR || position >= w->code.first_position;
	} else {
		position = (__s64)(__s32)instruction * (layout->version == 9 ? 1 : 2);
	}
	if (has_started) {
		add_frame(w, position < 0 ? 0 : position,
			  layout->version == 9 ? ENTRY_WITHOUT_ADDRESS : NOT_AN_ENTRY);
		note_scopes(w, frame);
	}
	/* generator.throw() links a suspended frame without a call, and its flag is then stale. */
	if ((is_flagged || layout->version == 10) && leave_cframe(w, previous))
		mark_entry(w, cframe);
	/* In 3.11 and 3.12, the two chains end together. */
	return previous || layout->version == 10 || !layout->thread_cframe ||
	       !user_word(w->saved[SAVED_CFRAME] + layout->cframe_frame);
}

WALK_FUNCTION int step_walk(struct frame_walk *w)
{
	if (!w)
		return false;
	if (read_frame(w))
		return w->frame || w->head.state == FRAMES_CUT || search_interpreters(w);

	/*
	 * In 3.11 and 3.12, a call of the loop links its _PyCFrame a few instructions before it has
	 * set the frame in that. If the sample may be there, start again from the caller's.
	 */
	__u64 cframe = w->saved[SAVED_CFRAME];
	__u64 loop = w->config.state.address + PYTHON(w)->loop_distance;

	if (PYTHON(w)->version < 11 || !cframe || w->head.ip - loop >= LOOP_PROLOGUE ||
	    w->saved[SAVED_RESTARTED]++)
		return false;
	w->saved[SAVED_CFRAME] = user_word(cframe + PYTHON(w)->cframe_previous);
	w->frame = user_word(w->saved[SAVED_CFRAME] + PYTHON(w)->cframe_frame);
	forget_frames(w);
	return true;
}
