/* Reads a thread's Ruby frames at the instant of a sample or a hit. */
#include "lib/runtime/interpreter/environment.bpf.h"

#include "lib/runtime/ruby/walk.h"

#define FRAMES_ATTACHMENT ATTACHMENT_RUBY_FRAMES
#include "lib/runtime/interpreter/program.bpf.h"
