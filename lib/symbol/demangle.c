#include "lib/symbol/demangle.h"

#include "lib/base/text.h"
#include "lib/symbol/demangle_extra.h"

#include <ctype.h>
#include <setjmp.h>
#include <zlib.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

/* The output limit. With substitutions, a short mangled name can expand exponentially. */
enum {
	MAX_NAME_LENGTH = 16 << 10
};

/* Defined here because libiberty's xrealloc() would link in an xmalloc() that clashes with ours. */
void *xrealloc(void *memory, size_t size)
{
	return xreallocarray(memory, size, 1);
}

struct sink {
	struct buffer *out;
	size_t limit;
	jmp_buf when_full; /* longjmp() is the only way to stop libiberty's demangler */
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
	struct sink sink = { .out = out, .limit = start + MAX_NAME_LENGTH };

	if (setjmp(sink.when_full)) {
		/* End the truncated name with a CRC, so that distinct symbols stay distinct. */
		out->size -= strlen("...01234567");
		buffer_printf(out, "...%08lx", crc32_z(0, (const uint8_t *)name, strlen(name)));
		return true;
	}

	if (run(name, options, append, &sink))
		return true;
	out->size = start;
	return false;
}

/*
 * Whether demangling a D name takes bounded work; dlang_demangle() has no callback to stop it. A
 * type back reference (Q) expands to at most everything between its target and itself, which gives
 * an upper bound on the output size.
 */
static bool has_bounded_expansion(const char *name)
{
	enum {
		MAX_EXPANSION = 16 << 20
	};
	size_t length = strlen(name);

	if (length > MAX_NAME_LENGTH)
		return false;

	SCOPED(drop_memory)
	/* The bound for each prefix of `name`. */
	size_t *sizes = xcalloc(length + 1, sizeof(*sizes));

	for (size_t at = 0; at < length && sizes[at] <= MAX_EXPANSION; at++) {
		size_t distance = 0, end = at + 1;

		sizes[at + 1] = sizes[at] + 1;
		if (name[at] != 'Q')
			continue;
		/* The distance is in base 26, and only its last digit is in lower case. */
		for (; isupper((uint8_t)name[end]) && distance <= at; end++)
			distance = 26 * distance + (name[end] - 'A');
		distance = islower((uint8_t)name[end]) ? 26 * distance + (name[end] - 'a') : 0;
		if (distance && distance <= at && !isdigit((uint8_t)name[at - distance]))
			sizes[at + 1] += sizes[at] - sizes[at - distance];
	}
	return sizes[length] && sizes[length] <= MAX_EXPANSION;
}

static int demangle_d(const char *name, int options, demangle_callbackref callback, void *context)
{
	const char *mark = strchrnul(name, '.');
	char *plain = xstrndup(name, mark - name);
	char *text = has_bounded_expansion(plain) ? dlang_demangle(plain, options) : NULL;
	char kept[MAX_NAME_LENGTH + 1];

	/* The callback may longjmp(), so free everything before calling it. */
	snprintf(kept, sizeof(kept), "%s%s", text ?: "", text ? mark : "");
	free(text);
	free(plain);
	callback(kept, strlen(kept), context);
	return *kept != 0;
}

static bool demangle_with_libiberty(struct buffer *out, const char *name)
{
	if (text_starts_with(name, "_D"))
		return attempt(out, demangle_d, name, DMGL_DLANG);
	if (!text_starts_with(name, "_Z") && !text_starts_with(name, "_R") &&
	    !text_starts_with(name, "_GLOBAL_"))
		return false;
	/* Try Rust first, because its legacy mangled names are also valid C++ names. */
	return attempt(out, rust_demangle_callback, name, 0) ||
	       attempt(out, cplus_demangle_v3_callback, name,
		       DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP);
}

void demangle(struct buffer *out, const char *name)
{
	if (*name != '_' && *name != 'c' && *name != 'L') {
		buffer_add_text(out, name);
		return;
	}

	const char *suffix = strchrnul(name, '@');
	/* Drop the .llvm.NUMBER suffix, which only makes local names unique across units. */
	const char *unique = strstr(name, ".llvm.") ?: suffix;
	SCOPED(drop_memory) char *core = xstrndup(name, MIN(unique, suffix) - name);

	if (demangle_with_libiberty(out, core) || demangle_ocaml(out, core) ||
	    demangle_fortran(out, core) || demangle_java(out, core))
		buffer_add_text(out, suffix);
	else
		buffer_add_text(out, name);
}

bool symbol_may_be_ada(const char *name)
{
	return text_starts_with(name, "_ada_") || (islower((uint8_t)*name) && strstr(name, "__"));
}

void demangle_ada(struct buffer *out, const char *name)
{
	/* After a dot, GCC appends the number of a nested subprogram or a clone suffix. */
	SCOPED(drop_memory) char *plain = xstrndup(name, strcspn(name, ".@"));
	size_t length = strlen(plain);
	/* ada_demangle() sizes its buffer for one stream attribute; more would overflow it. */
	bool is_safe = !strstr(plain, "SR_") && !strstr(plain, "SW_") && !strstr(plain, "SI_") &&
		       !strstr(plain, "SO_");
	SCOPED(drop_memory) char *text = is_safe && length ? ada_demangle(plain, DMGL_GNAT) : NULL;

	if (!text || *text == '<') {
		demangle(out, name);
		return;
	}
	if (name[length] == '.' && isdigit((uint8_t)name[length + 1]))
		length += 1 + strspn(name + length + 1, "0123456789");
	buffer_printf(out, "%s%s", text, name + length);
}

bool symbol_is_constructor_or_destructor(const char *name)
{
	SCOPED(drop_memory) char *plain = xstrndup(name, strcspn(name, ".@"));

	/* Limit the length, because libiberty's stack use is proportional to it. */
	return text_starts_with(name, "_Z") && strlen(plain) <= DEMANGLE_RECURSION_LIMIT / 2 &&
	       (is_gnu_v3_mangled_ctor(plain) || is_gnu_v3_mangled_dtor(plain));
}

void demangle_type(struct buffer *out, const char *name)
{
	/* GCC puts a star before the names of types that are local to one file. */
	if (!attempt(out, cplus_demangle_v3_callback, name + (*name == '*'),
		     DMGL_PARAMS | DMGL_ANSI | DMGL_TYPES))
		buffer_add_text(out, name);
}

size_t name_without_suffix(const char *name)
{
	const char *open = strrchr(name, '[');

	if (!open || open == name || open[-1] != ' ' || !text_ends_with(open, "]") ||
	    text_starts_with(open, "[clone "))
		return strlen(name);
	return open - 1 - name;
}

size_t name_without_clone_marks(const char *name)
{
	static const char *const marks[] = { ".cold",	   ".constprop.", ".isra.",  ".part.",
					     ".lto_priv.", ".llvm.",	  ".__uniq." };
	const char *end = strstr(name, " [clone ") ?: name + strlen(name);

	for (const char *dot = name; (dot = strchr(dot, '.')) && dot < end; dot++) {
		for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
			const char *after = dot + strlen(marks[i]);

			if (text_starts_with(dot, marks[i]) &&
			    (isdigit((uint8_t)*after) || (!i && (!*after || *after == '.'))))
				return dot - name;
		}
	}
	return end - name;
}

size_t name_without_parameters(const char *name)
{
	size_t length = name_without_suffix(name), depth = 0;
	const char *close = memrchr(name, ')', length);

	/* Only qualifiers and clone suffixes follow a parameter list. Go's a.(*T).f has none. */
	if (!close || (close[1] && close[1] != ' '))
		return length;
	for (const char *s = close; s > name; s--) {
		depth += *s == ')';
		if (*s == '(' && !--depth)
			return s - name;
	}
	return length;
}
