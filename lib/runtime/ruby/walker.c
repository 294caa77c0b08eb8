/* The Ruby walker, compiled for the recorder. */
#include "lib/runtime/interpreter/environment.h"

#include "lib/runtime/ruby/ruby.h"
#include "lib/runtime/ruby/walk.h"

#include "lib/runtime/interpreter/walker.h"

const struct walker ruby_walker = { walk_process, describe_in_process };
