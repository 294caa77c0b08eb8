/*
 * Walks CRuby's control frames: see lib/runtime/interpreter/walk.h.
 *
 * A thread's execution context is in the thread-local ruby_current_ec. Its control frames are an
 * array at the end of its VM stack. Methods that are written in C have frames there too, which are
 * left out, as their native frames show them. A fiber has a VM stack of its own.
 */
#pragma once

#include "lib/runtime/ruby/objects.h"

/* An environment pointer points to the last of these. */
struct environment {
	__u64 method_or_scope, previous, flags;
};

enum {
	ENVIRONMENT_IS_LOCAL = 0x02,
	FRAME_IS_ENTRY = 0x20,
	FRAME_IS_C = 0x80,
	FRAME_MAGIC_MASK = 0x7fff0001,
	FRAME_MAGIC_DUMMY = 0x79990001,
	METHOD_TYPE_MASK = 0x0f, /* the type is 0 for a method that `def` has made */
	DEEPEST_BLOCK = 32,
	LARGEST_STACK_WORDS = 1 << 27,
	BODY_BYTES = 160,
};

/* A context and its thread point to each other, and the context also has the size of a stack. */
WALK_FUNCTION int is_execution_context(struct frame_walk *w, __u64 ec)
{
	return w && ec &&
	       user_word(user_word(ec + RUBY(w)->ec_thread) + RUBY(w)->thread_ec) == ec &&
	       user_word(ec + RUBY(w)->ec_stack_size) < LARGEST_STACK_WORDS;
}

WALK_FUNCTION int begin_walk(struct frame_walk *w)
{
	if (!w)
		return false;

	const struct ruby_layout *layout = RUBY(w);
	__u64 *cache = thread_cache(w), at = cache ? *cache : 0,
	      ec = at ? user_word(w->state + at) : 0;

	/* From 3.3 on the variable is not exported, so a stripped file's whole TLS is searched. */
	for (at = 0; !is_execution_context(w, ec); at += 8) {
		if (at >= w->config.state_size || at >= RUBY_SEARCHED_TLS)
			return true;
		ec = user_word(w->state + at);
		if (cache)
			*cache = at;
	}
	if (!read_object(w, ec, layout->ec_thread + 8))
		return false;

	__u64 stack = object_word(w, layout->ec_stack), frame = object_word(w, layout->ec_frame);
	__u64 end = stack + 8 * object_word(w, layout->ec_stack_size);

	if (!stack || !frame)
		return true;
	if (layout->vm_shapes)
		w->saved[0] =
			user_word(user_word(object_word(w, layout->ec_thread) + layout->thread_vm) +
				  layout->vm_shapes);
	/* The outermost frame is a placeholder. */
	w->last_frame = end - 2ULL * layout->frame_size;
	w->frame = frame <= w->last_frame ? frame : 0;
	return frame >= stack && frame <= end && (end - frame) % layout->frame_size == 0;
}

/* A path is a String, or an Array of the path as given and the real path. */
static __always_inline __u64 real_path(const struct frame_walk *w, __u64 path)
{
	if (path == w->fields[FIELD_FILE].object)
		return path;

	__u64 flags = flags_of(path);

	if ((flags & TYPE_MASK) != TYPE_ARRAY)
		return path;

	__u64 items = flags & ARRAY_EMBEDDED ? path + RUBY(w)->array_items
					     : user_word(path + RUBY(w)->array_pointer);
	__u64 real = user_word(items + 8);

	return flags_of(real) ? real : user_word(items);
}

/*
 * For another old iseq to take an old one's address and body, a major collection must free that,
 * and more must follow to age the new one. A program can force those quickly, so the name counts
 * too.
 */
static __always_inline __u64 code_stamp(struct frame_walk *w, __u64 iseq)
{
	__u64 wanted = IMEMO_ISEQ | RUBY(w)->old_flags;

	if (!read_object(w, iseq, RUBY(w)->iseq_body + 8) ||
	    (object_word(w, 0) & (IMEMO_MASK | RUBY(w)->old_flags)) != wanted)
		return 0;

	__u64 body = object_word(w, RUBY(w)->iseq_body);
	struct field_source *name = &w->fields[FIELD_NAME];

	if (!read_object(w, body, BODY_BYTES) ||
	    !find_string(w, name, object_word(w, RUBY(w)->body_label)))
		return 0;
	hash_field(w, name);

	__u64 extent = (__u64)object_u32(w, RUBY(w)->body_first_line) << 32 |
		       object_u32(w, RUBY(w)->body_size);

	return hash_step(hash_step(hash_step(name->hash, body), extent),
			 object_word(w, RUBY(w)->body_instructions));
}

WALK_FUNCTION int find_fields(struct frame_walk *w, __u64 iseq)
{
	if (!w || !read_object(w, iseq, RUBY(w)->iseq_body + 8) ||
	    (object_word(w, 0) & IMEMO_MASK) != IMEMO_ISEQ ||
	    !read_object(w, object_word(w, RUBY(w)->iseq_body), BODY_BYTES))
		return false;

	const struct ruby_layout *layout = RUBY(w);
	struct field_source *lines = &w->fields[FIELD_LINES], *index = &w->fields[FIELD_LINE_INDEX];
	__u64 positions = object_u32(w, layout->body_size);

	w->code.start = object_word(w, layout->body_instructions);
	w->code.size = 8 * positions;
	w->first_line = object_u32(w, layout->body_first_line);
	w->flags = layout->line_size;
	*lines = (struct field_source){ .address = object_word(w, layout->body_lines),
					.size = (__u64)object_u32(w, layout->body_line_count) *
						layout->line_size };
	*index = (struct field_source){ .address = object_word(w, layout->body_line_index) };
	lines->object = lines->address;
	index->object = index->address;
	if (index->address && positions <= RUBY_RANKED_POSITIONS)
		index->size = (positions + 8) / 9 * 8;
	else if (index->address)
		index->size = RUBY_RANKS_SIZE +
			      (positions - RUBY_RANKED_POSITIONS + RUBY_BLOCK_POSITIONS - 1) /
				      RUBY_BLOCK_POSITIONS * RUBY_BLOCK_SIZE;
	if (!find_string(w, &w->fields[FIELD_NAME], object_word(w, layout->body_label)) ||
	    !find_string(w, &w->fields[FIELD_FILE],
			 real_path(w, object_word(w, layout->body_path))))
		return false;
	find_class_name(w, w->code.owner);
	return true;
}

/* Copies an internal object, which has at least five words, and returns its type; or 0. */
static __always_inline __u64 read_imemo(struct frame_walk *w, __u64 value)
{
	return value > 8 && read_object(w, value, 40) ? object_word(w, 0) & IMEMO_MASK : 0;
}

/* The class that defines the method which an environment belongs to, as a block's does; or 0. */
WALK_FUNCTION __u64 find_method_class(struct frame_walk *w, struct environment *environment)
{
	for (int i = 0; w && environment && i < DEEPEST_BLOCK; i++) {
		__u64 type = read_imemo(w, environment->method_or_scope);

		if (type == IMEMO_SVAR)
			type = read_imemo(w, object_word(w, 8));
		if (type == IMEMO_METHOD)
			return user_word(object_word(w, RUBY(w)->method_definition)) &
					       METHOD_TYPE_MASK
				       ? 0
				       : object_word(w, RUBY(w)->method_owner);
		if (environment->flags & ENVIRONMENT_IS_LOCAL ||
		    !read_user(environment, sizeof(*environment),
			       (environment->previous & ~3ULL) - 16))
			break;
	}
	return 0;
}

WALK_FUNCTION int step_walk(struct frame_walk *w)
{
	if (!w || !read_object(w, w->frame, RUBY(w)->frame_size))
		return false;

	const struct ruby_layout *layout = RUBY(w);
	__u64 pc = object_word(w, layout->frame_pc), iseq = object_word(w, layout->frame_iseq);
	struct environment environment;

	w->frame = w->frame < w->last_frame ? w->frame + layout->frame_size : 0;
	if (!read_user(&environment, sizeof(environment), object_word(w, layout->frame_ep) - 16) ||
	    !(environment.flags & 1))
		return false;

	__u64 flags = environment.flags;

	if (flags & FRAME_IS_C || (flags & FRAME_MAGIC_MASK) == FRAME_MAGIC_DUMMY) {
		w->head.is_in_builtin |= !w->head.count;
		return true;
	}
	if (!find_code(w, iseq, find_method_class(w, &environment)))
		return false;
	/* An instruction starts with the address of the code that runs it. */
	if (!w->head.count)
		w->head.loop_address = user_word(w->code.start);

	/* The pc is past the current instruction. YJIT's code sets it only before a call. */
	__u64 offset = pc - w->code.start;

	return add_frame(w,
			 offset > w->code.size ? NO_POSITION
			 : offset	       ? offset / 8 - 1
					       : 0,
			 flags & FRAME_IS_ENTRY ? ENTRY_WITHOUT_ADDRESS : NOT_AN_ENTRY);
}

static __always_inline void read_variables(struct frame_walk *w __attribute__((unused)))
{
}
