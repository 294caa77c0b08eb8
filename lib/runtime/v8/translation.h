/*
 * A frame translation tells V8's deoptimizer which of the interpreter's frames to build, and where
 * their values are. This reads the frames, in the encoding of V8 13.6.
 */
#pragma once

#include "lib/base/cursor.h"
#include "lib/base/vec.h"

struct translated_frame {
	int64_t bytecode_offset;
	int64_t literal; /* the index of its SharedFunctionInfo among the code's literals */
};

typedef VEC(struct translated_frame) translated_frames; /* outermost first */

/* Appends the frames of the translation at `offset`. False if it is malformed. */
bool v8_decode_translation(struct bytes translations, int64_t offset, translated_frames *out);
