#include "lib/symbol/system_code.h"

#include "lib/base/text.h"

#include <fnmatch.h>

static bool starts_with_any(const char *text, const char *const *prefixes, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (*text == *prefixes[i] && text_starts_with(text, prefixes[i]))
			return true;
	return false;
}

bool module_is_of_system(const char *path)
{
	static const char *const libraries[] = {
		"libc.so",     "libc-2.",     "libpthread",  "librt.",	"librt-",  "ld-musl",
		"ld-linux",    "libstdc++.",  "libc++.",     "libstd-", "libjvm.", "libjemalloc",
		"libtcmalloc", "libmimalloc", "libprofheap", "[vdso]",
	};
	static const char *const python_modules[] = {
		"threading.py", "queue.py", "socket.py", "selectors.py", "ssl.py", "subprocess.py",
	};

	return starts_with_any(path_base(path), libraries, ARRAY_SIZE(libraries)) ||
	       (starts_with_any(path_base(path), python_modules, ARRAY_SIZE(python_modules)) &&
		!fnmatch("*/python3*/*", path, 0) && !strstr(path, "-packages/"));
}

bool function_is_of_system(const char *name, const char *source_path)
{
	static const char *const prefixes[] = {
		/* C and C++ reserve these, and statically linked C libraries use them. */
		"__",
		"pthread_",
		"futex_",
		"lll_",
		"sem_",
		"std::",
		"operator new",
		"void std::",
		"bool std::",
		/* Rust */
		"<std::",
		"core::",
		"<core::",
		"alloc::",
		"<alloc::",
		"parking_lot",
		"lock_api::",
		/* Go */
		"runtime.",
		"runtime/internal/",
		"internal/",
		"sync.",
		"syscall.",
		"time.Sleep",
		"os.",
		"net.",
		"io.",
		"bufio.",
		"crypto/tls.",
		/* Java */
		"java.",
		"jdk.",
		"sun.",
	};
	static const char *const functions[] = {
		"syscall",	   "malloc",	 "calloc",
		"realloc",	   "memalign",	 "posix_memalign",
		"aligned_alloc",   "strdup",	 "PyThread_acquire_lock_timed",
		"usleep",	   "sleep",	 "nanosleep",
		"clock_nanosleep", "epoll_wait",
	};

	for (size_t i = 0; i < ARRAY_SIZE(functions); i++)
		if (!strcmp(name, functions[i]))
			return true;
	/* Python's __init__ and the like are the program's own. */
	return (starts_with_any(name, prefixes, ARRAY_SIZE(prefixes)) &&
		!text_ends_with(name, "__")) ||
	       strstr(source_path, "/include/c++/") || text_starts_with(source_path, "/rustc/");
}
