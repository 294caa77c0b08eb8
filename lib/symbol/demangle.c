#include "lib/symbol/demangle.h"

#include "lib/base/text.h"

#include <setjmp.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

/* Substitutions let a short name stand for an enormous one. */
enum {
	LONGEST_NAME = 16 << 10
};

struct sink {
	struct buffer *out;
	size_t limit;
	jmp_buf when_full; /* the demangler cannot be told to stop, and might go on for years */
};

static void append(const char *text, size_t size, void *context)
{
	struct sink *sink = context;

	buffer_add(sink->out, text, MIN(size, sink->limit - sink->out->size));
	if (sink->out->size == sink->limit)
		longjmp(sink->when_full, 1);
}

typedef int demangler(const char *name, int options, demangle_callbackref callback, void *context);

static bool attempt(struct buffer *out, demangler *run, const char *name, int options)
{
	size_t start = out->size;
	struct sink sink = { .out = out, .limit = start + LONGEST_NAME };

	if (setjmp(sink.when_full))
		return true;

	if (run(name, options, append, &sink))
		return true;
	out->size = start;
	return false;
}

void demangle(struct buffer *out, const char *name)
{
	if (!text_starts_with(name, "_Z") && !text_starts_with(name, "_R")) {
		buffer_add_text(out, name);
		return;
	}

	const char *suffix = strchrnul(name, '@');
	/* LLVM makes local names unique across units with a suffix that means nothing to people. */
	const char *unique = strstr(name, ".llvm.") ?: suffix;
	SCOPED(drop_memory) char *core = xstrndup(name, MIN(unique, suffix) - name);

	/* Rust first, because its older names are valid C++ names too. */
	if (attempt(out, rust_demangle_callback, core, 0) ||
	    attempt(out, cplus_demangle_v3_callback, core, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP))
		buffer_add_text(out, suffix);
	else
		buffer_add_text(out, name);
}

void demangle_type(struct buffer *out, const char *name)
{
	/* GCC puts a star before the names of types that are local to one file. */
	if (!attempt(out, cplus_demangle_v3_callback, name + (*name == '*'),
		     DMGL_PARAMS | DMGL_ANSI | DMGL_TYPES))
		buffer_add_text(out, name);
}

size_t name_without_parameters(const char *name)
{
	const char *close = strrchr(name, ')');
	size_t depth = 0;

	/* Only qualifiers and clone marks follow a parameter list; Go has names like a.(*T).f */
	if (!close || (close[1] && close[1] != ' '))
		return strlen(name);
	for (const char *s = close; s > name; s--) {
		depth += *s == ')';
		if (*s == '(' && !--depth)
			return s - name;
	}
	return strlen(name);
}
