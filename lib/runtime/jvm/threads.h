/* Reads the name of a Java thread from its java.lang.Thread object. */
#pragma once

#include "lib/runtime/jvm/state.h"

/* The collector may be moving the object, so the caller must check the result. */
bool jvm_name_thread(struct vm *vm, uint32_t tid, struct buffer *out);
