#include "lib/symbol/demangle_extra.h"

#include "lib/base/text.h"

#include <ctype.h>

static bool is_ocaml_escape(const char *at)
{
	/* $XX escapes ASCII punctuation, so it starts with a digit, which no identifier does. */
	return at[0] == '$' && isdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2]);
}

/* The length of the separator between a module and its member, or 0. */
static size_t ocaml_separator(const char *at)
{
	if (text_starts_with(at, "__"))
		return 2;
	return *at == '.' || (*at == '$' && !is_ocaml_escape(at));
}

bool demangle_ocaml(struct buffer *out, const char *name)
{
	if (!text_starts_with(name, "caml") || !isupper((uint8_t)name[strlen("caml")]) ||
	    !(strstr(name, "__") || strpbrk(name, ".$")))
		return false;

	const char *at = name + strlen("caml"), *end = at + strlen(at), *stamp = strrchr(at, '_');

	/* The compiler numbers each function, and the number changes with every edit. */
	if (stamp && stamp[1] && stamp + 1 + strspn(stamp + 1, "0123456789") == end)
		end = stamp;
	while (at < end) {
		size_t separator = at + 1 < end ? ocaml_separator(at) : 0;

		if (is_ocaml_escape(at)) {
			buffer_add_byte(out, strtoul((char[]){ at[1], at[2], 0 }, NULL, 16) ?: '?');
			at += 3;
		} else {
			buffer_add_byte(out, separator ? '.' : *at);
			at += separator ?: 1;
		}
	}
	return true;
}

bool demangle_fortran(struct buffer *out, const char *name)
{
	const char *mark = text_starts_with(name, "__") ? strstr(name + 2, "_MOD_") : NULL;

	if (!mark || !islower((uint8_t)name[2]) || !mark[strlen("_MOD_")])
		return false;
	buffer_printf(out, "%.*s::%s", (int)(mark - name - 2), name + 2, mark + strlen("_MOD_"));
	return true;
}

/* Appends the type of the JVM descriptor at `at`. Returns what follows, or NULL if invalid. */
static const char *add_java_type(struct buffer *out, const char *at)
{
	static const char codes[] = "BCDFIJSZV";
	static const char *const names[] = { "byte", "char",  "double",	 "float", "int",
					     "long", "short", "boolean", "void" };
	size_t dimensions = strspn(at, "[");
	const char *code = at[dimensions] ? strchr(codes, at[dimensions]) : NULL;

	at += dimensions;
	if (code) {
		buffer_add_text(out, names[code - codes]);
	} else if (*at == 'L' && at[strcspn(at, "; ()")] == ';') {
		while (*++at != ';')
			buffer_add_byte(out, *at == '/' ? '.' : *at);
	} else {
		return NULL;
	}
	while (dimensions--)
		buffer_add_text(out, "[]");
	return at + 1;
}

bool demangle_java(struct buffer *out, const char *name)
{
	SCOPED(buffer_release) struct buffer text = { 0 }, result = { 0 };
	const char *at = *name == 'L' ? add_java_type(&text, name) : NULL;
	const char *open = at ? strchr(at, '(') : NULL;

	if (!open)
		return false;
	at += strspn(at, ":.");
	buffer_printf(&text, ".%.*s", (int)(open + 1 - at), at);
	for (at = open + 1; at && *at != ')'; at = add_java_type(&text, at))
		if (at > open + 1)
			buffer_add_text(&text, ", ");
	/* The return type is left out, as it is for C++. */
	at = at ? add_java_type(&result, at + 1) : NULL;
	if (at)
		buffer_printf(out, "%s)%s", buffer_text(&text), at);
	return at;
}
