/* The PHP walker, compiled for the recorder. */
#include "lib/runtime/interpreter/environment.h"

#include "lib/runtime/php/php.h"
#include "lib/runtime/php/walk.h"

#include "lib/runtime/interpreter/walker.h"

const struct walker php_walker = { walk_process, describe_in_process };
