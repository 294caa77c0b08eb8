#include "lib/probe/func/line.h"

#include "lib/base/text.h"

#include <dwarf.h>

enum {
	LONGEST_STRAIGHT_RUN = 200
};

struct line_start {
	uint64_t elf_addr;
	int column;
	bool is_exact; /* GCC marks where each statement starts, even if it is scattered */
};

struct line_search {
	const char *file;
	int line;
	VEC(struct line_start) starts;
	const char *path, *other_path; /* the source files that match */
	int before, after;	       /* the nearest lines that have code */
};

static bool path_matches(const char *path, const char *end)
{
	size_t rest = strlen(path) - strlen(end);

	return text_ends_with(path, end) && (!rest || path[rest - 1] == '/');
}

static bool unit_has_file(Dwarf_Die *unit, const char *file)
{
	Dwarf_Files *files;
	size_t count = 0;

	dwarf_getsrcfiles(unit, &files, &count);
	while (count--)
		if (path_matches(dwarf_filesrc(files, count, NULL, NULL) ?: "", file))
			return true;
	return false;
}

static void note_path(struct line_search *s, const char *path)
{
	/* Units may spell the path of one header differently, so only their own files count. */
	if (s->path && strcmp(s->path, path) != 0 && !strstr(strrchr(path, '.'), ".h"))
		s->other_path = path;
	s->path = s->path ?: path;
}

static void search_unit(struct line_search *s, Dwarf_Die *unit, uint64_t code_start)
{
	Dwarf_Attribute attribute;
	const char *producer = dwarf_formstring(dwarf_attr(unit, DW_AT_producer, &attribute));
	bool was_on_line = false;
	Dwarf_Lines *lines;
	size_t count;

	if (!unit_has_file(unit, s->file) || dwarf_getsrclines(unit, &lines, &count))
		return;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *row = dwarf_onesrcline(lines, i);
		struct line_start start = { .is_exact = text_starts_with(producer ?: "", "GNU") };
		const char *path = dwarf_linesrc(row, NULL, NULL) ?: "";
		bool is_statement = false, is_end = false;
		int number = 0;

		dwarf_lineaddr(row, &start.elf_addr);
		dwarf_lineno(row, &number);
		dwarf_linecol(row, &start.column);
		dwarf_linebeginstatement(row, &is_statement);
		dwarf_lineendsequence(row, &is_end);
		was_on_line &= !is_end;
		if (!is_statement || is_end || !number || start.elf_addr < code_start)
			continue;
		if (!path_matches(path, s->file)) {
			was_on_line = false;
			continue;
		}
		if (number == s->line && !was_on_line) {
			vec_push(&s->starts, start);
			note_path(s, path);
		}
		was_on_line = number == s->line;
		s->before = number < s->line ? MAX(s->before, number) : s->before;
		s->after = number > s->line && (!s->after || number < s->after) ? number : s->after;
	}
}

/* Whether control runs from one address to the other without passing a branch. */
static bool runs_straight(struct image *image, uint64_t from, uint64_t to)
{
	for (int i = 0; from < to && i < LONGEST_STRAIGHT_RUN; i++) {
		struct insn insn = image_insn(image, from);

		if (insn.flow != FLOW_NEXT && insn.flow != FLOW_CALL)
			return false;
		from = insn_end(&insn);
	}
	return from == to;
}

/* A breakpoint inside an instruction would corrupt it, so the line table is not taken on trust. */
static bool starts_instruction(struct image *image, uint64_t elf_addr)
{
	struct object_function function;
	uint64_t at;

	if (!object_find_function(image->object, elf_addr, &function))
		return false;
	for (at = function.range.start; at < elf_addr;)
		at += image_insn(image, at).size ?: elf_addr;
	return at == elf_addr;
}

static struct error *add_sites(const struct line_search *s, struct image *image,
			       const struct found_function *function, planned_sites *out)
{
	uint64_t last = 0;

	/* A line such as for (a; b; c) has several statements, and only the first is probed. */
	vec_for(start, &s->starts) {
		if (start->column != s->starts.items[0].column || start->elf_addr == last ||
		    (last && !start->is_exact && runs_straight(image, last, start->elf_addr)))
			continue;
		last = start->elf_addr;

		struct insn insn = image_insn(image, last);

		while (insn.probing == PROBING_UNSAFE && insn.is_padding)
			insn = image_insn(image, insn_end(&insn));
		if (insn.probing == PROBING_UNSAFE || !starts_instruction(image, insn.addr))
			return error_new(
				ERROR_FAILED,
				"%s starts with an instruction that cannot be probed safely; probe a line near it",
				function->readable);
		vec_push(out, (struct planned_site){ .image = image,
						     .insn = insn,
						     .function = function,
						     .is_entry = true,
						     .line = s->line });
	}
	return NULL;
}

static struct error *not_found(const struct line_search *s)
{
	if (s->before && s->after)
		return error_new(ERROR_USAGE,
				 "line %d of %s has no code; the nearest that have are %d and %d",
				 s->line, s->file, s->before, s->after);
	if (s->before || s->after)
		return error_new(ERROR_USAGE,
				 "line %d of %s has no code; the nearest that has is %d", s->line,
				 s->file, s->before ?: s->after);
	return error_new(
		ERROR_USAGE,
		"no debug info of the target names the source file '%s'; build it with -g, install its debug symbols, or add @FILE if it is loaded later",
		s->file);
}

struct error *plan_line(struct function_search *search, const char *name, planned_sites *out)
{
	const char *colon = strrchr(name, ':');
	SCOPED(drop_memory) char *file = xstrndup(name, colon - name);
	struct line_search s = { .file = file,
				 .line = (int)MIN(strtoul(colon + 1, NULL, 10), INT32_MAX) };
	struct error *err = NULL;
	Dwarf_Die root;

	vec_for(image, &search->images) {
		struct object *object = (*image)->object;
		Dwarf *dwarf = s.before || s.after || s.starts.count ? NULL : object_dwarf(object);

		for (Dwarf_CU *unit = NULL;
		     dwarf && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL);)
			search_unit(&s, &root, object_code_start(object));
		if (!dwarf || !s.starts.count)
			continue;
		vec_sort_by_key(&s.starts);
		vec_push(&search->found, (struct found_function){
						 .location = { *image, s.starts.items[0].elf_addr },
						 .readable = xstrdup(name),
						 .convention = CONVENTION_UNKNOWN,
						 .is_go = text_ends_with(file, ".go") });
		err = s.other_path ? error_new(ERROR_USAGE,
					       "'%s' may be %s or %s; give more of its path", file,
					       s.path, s.other_path)
				   : add_sites(&s, *image, &vec_last(&search->found), out);
	}
	vec_release(&s.starts);
	return err ?: out->count ? NULL : not_found(&s);
}
