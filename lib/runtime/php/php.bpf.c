/* Reads a thread's PHP frames at the instant of a sample or a hit. */
#include "lib/runtime/interpreter/environment.bpf.h"

#include "lib/runtime/php/walk.h"

#define FRAMES_ATTACHMENT ATTACHMENT_PHP_FRAMES
#include "lib/runtime/interpreter/program.bpf.h"
