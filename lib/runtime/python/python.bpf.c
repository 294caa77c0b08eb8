/* Reads a thread's Python frames at the instant of a sample or a hit. */
#include "lib/runtime/interpreter/environment.bpf.h"

#include "lib/runtime/python/walk.h"

#define FRAMES_ATTACHMENT ATTACHMENT_PYTHON_FRAMES
#include "lib/runtime/interpreter/program.bpf.h"
