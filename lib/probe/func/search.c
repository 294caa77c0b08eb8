#include "lib/probe/func/search.h"

#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/probe/func/body.h"

enum {
	MAX_FUNCTIONS = 2000,
	MAX_SUGGESTIONS = 3,
	MAX_NAMED_FILES = 4,
	FARTHEST_SUGGESTION = 4
};

void function_search_init(struct function_search *s, const char *pattern, demangler *demangle,
			  const struct notifier *notifier)
{
	*s = (struct function_search){ .demangle = demangle, .notifier = notifier };
	name_pattern_init(&s->pattern, pattern);
}

void function_search_release(struct function_search *s)
{
	vec_for(function, &s->found)
		free(function->readable);
	vec_release(&s->found);
	vec_release(&s->images);
	name_pattern_release(&s->pattern);
	buffer_release(&s->readable);
}

static const char *make_readable(struct function_search *s, struct bytes mangled)
{
	SCOPED(drop_memory) char *name = xstrndup(mangled.data, mangled.size);

	s->readable.size = 0;
	s->demangle(&s->readable, name);
	return buffer_text(&s->readable);
}

bool function_search_matches(struct function_search *s, struct bytes mangled)
{
	return name_pattern_may_match(&s->pattern, mangled.data) &&
	       (name_pattern_matches(&s->pattern, make_readable(s, mangled)) ||
		bytes_equal(mangled, bytes_of(s->pattern.text)));
}

static void add_found(struct function_search *s, struct found_function function)
{
	function.readable = xstrdup(buffer_text(&s->readable));
	function.is_one_of_many = s->pattern.is_glob;
	vec_push(&s->found, function);
}

static enum convention go_convention(const struct go_table *go, const struct go_function *function,
				     bool uses_registers)
{
	const char *file = go_location_at(go, function, function->range.start).file;
	bool is_shared = !function->is_special &&
			 (strstr(function->name, "[...]") || strstr(function->name, "[go.shape"));

	if (!uses_registers)
		return CONVENTION_GO_STACK;
	if ((file && text_ends_with(file, ".s")) ||
	    (is_shared && !text_ends_with(function->name, "]")))
		return CONVENTION_UNKNOWN;
	return is_shared ? CONVENTION_GO_GENERIC : CONVENTION_GO;
}

static void search_go(struct function_search *s, struct image *image)
{
	const struct go_table *go = object_go_table(image->object);
	struct go_function function;
	bool uses_registers = go_table_find_named(go, "runtime.spillArgs", &function);

	for (uint64_t number = 0; go_table_at(go, number, &function); number++)
		if (go_frame_size(go, &function, function.range.start) >= 0 &&
		    function_search_matches(s, bytes_of(function.name)))
			add_found(s, (struct found_function){
					     .location = { image, function.range.start },
					     .convention =
						     go_convention(go, &function, uses_registers),
					     .is_go = true,
					     .may_be_wrapper = function.is_special });
}

static bool is_rust(const char *mangled, size_t length)
{
	const size_t hash_length = strlen("17h0123456789abcdefE");

	return text_starts_with(mangled, "_R") ||
	       (length > hash_length && text_starts_with(mangled + length - hash_length, "17h"));
}

static struct error *add_symbol(struct function_search *s, struct found_function function, int type)
{
	SCOPED(drop_vec) code_locations choices = { 0 };

	if (type == STT_FUNC) {
		add_found(s, function);
	} else if (image_implementations(function.location.image, function.location.elf_addr,
					 &choices)) {
		vec_for(choice, &choices)
			add_found(s, (struct found_function){ .location = *choice });
	} else if (!s->pattern.is_glob) {
		return error_new(
			ERROR_FAILED,
			"'%s' is an indirect function whose code is in the vDSO or cannot be found, so it cannot be probed; probe a caller instead",
			s->pattern.text);
	}
	return NULL;
}

static bool is_function(struct image *image, const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	struct go_function go;

	return (type == STT_FUNC || type == STT_GNU_IFUNC) &&
	       !go_table_find(object_go_table(image->object), symbol->st_value, &go);
}

static struct error *search_symbols(struct function_search *s, struct image *image)
{
	struct image_symbols symbols = image_symbols_of(image);
	enum symbol_variant variant;
	const char *name;
	GElf_Sym symbol;

	while (image_symbols_next(&symbols, &symbol, &name)) {
		size_t length = symbol_stem(name, &variant);

		if (!strcmp(name, s->pattern.text) && !strstr(name, ".cold"))
			length = strlen(name);
		else if (variant == VARIANT_FRAGMENT)
			continue;
		if (!is_function(image, &symbol) ||
		    !function_search_matches(s, (struct bytes){ name, length }))
			continue;

		enum convention own = is_rust(name, length) ? CONVENTION_RUST : CONVENTION_C;

		TRY(add_symbol(s,
			       (struct found_function){
				       .location = { image, symbol.st_value },
				       .convention = variant ? CONVENTION_UNKNOWN : own,
				       .may_be_wrapper = own == CONVENTION_C && !variant },
			       GELF_ST_TYPE(symbol.st_info)));
	}
	return NULL;
}

static struct error *search_all(struct function_search *s)
{
	vec_for(image, &s->images) {
		search_go(s, *image);
		TRY(search_symbols(s, *image));
	}
	return NULL;
}

static int compare_locations(const void *left, const void *right)
{
	const struct found_function *a = left, *b = right;

	return COMPARE(a->location.image->fd, b->location.image->fd)
		       ?: COMPARE(a->location.elf_addr, b->location.elf_addr);
}

/* Of aliases, the shortest name goes first. */
static int compare_functions(const void *left, const void *right)
{
	const struct found_function *a = left, *b = right;

	return compare_locations(a, b) ?: COMPARE(strlen(a->readable), strlen(b->readable))
					       ?: strcmp(a->readable, b->readable);
}

/*
 * Whether two functions of one file have the same name. A compiler's clone does not count: a
 * function that calls a clone of itself is recursive, not a wrapper.
 */
static bool have_same_name(const struct found_function *a, const struct found_function *b)
{
	const char *ends = a->is_go ? "[" : "";

	return a->readable && b->readable && a->location.image == b->location.image &&
	       a->location.elf_addr != b->location.elf_addr &&
	       (a->is_go || b->convention != CONVENTION_UNKNOWN) &&
	       bytes_equal((struct bytes){ a->readable, strcspn(a->readable, ends) },
			   (struct bytes){ b->readable, strcspn(b->readable, ends) });
}

/* Probing Go's ABI wrappers, or all variants of a C++ destructor, would count one call twice. */
static bool is_wrapper(const struct function_search *s, const struct found_function *function)
{
	struct image *image = function->location.image;
	SCOPED(body_release) struct body body = { 0 };
	struct object_function extent;

	vec_for(other, &s->found) {
		if (!function->may_be_wrapper || !have_same_name(function, other))
			continue;
		if (!body.marks &&
		    object_find_function(image->object, function->location.elf_addr, &extent)) {
			body = body_of(image, extent.range);
			error_free(body_explore(&body, function->location.elf_addr));
		}
		vec_for(insn, &body.insns)
			if (insn->target == other->location.elf_addr)
				return true;
	}
	return false;
}

static bool is_alias(const struct function_search *s, const struct found_function *function)
{
	return function > s->found.items && !compare_locations(function, function - 1);
}

static void remove_if(struct function_search *s, bool (*is_surplus)(const struct function_search *,
								    const struct found_function *))
{
	size_t kept = 0;

	vec_for(function, &s->found)
		if (is_surplus(s, function))
			free(MOVE(function->readable));
	vec_for(function, &s->found)
		if (function->readable)
			s->found.items[kept++] = *function;
	s->found.count = kept;
}

struct suggestions {
	string_vec by_distance[FARTHEST_SUGGESTION + 1];
	struct buffer plain;
};

static void add_suggestion(struct function_search *s, struct suggestions *near,
			   struct bytes mangled)
{
	const char *readable = make_readable(s, mangled);

	near->plain.size = 0;
	name_add_plain(&near->plain, readable);

	size_t distance = name_pattern_distance(&s->pattern, buffer_text(&near->plain));
	const char *shown = distance ? buffer_text(&near->plain) : readable;

	if (distance <= FARTHEST_SUGGESTION &&
	    near->by_distance[distance].count < MAX_SUGGESTIONS &&
	    !string_vec_contains(&near->by_distance[distance], shown))
		vec_push(&near->by_distance[distance], xstrdup(shown));
}

static void list_suggestions(struct function_search *s, struct buffer *out)
{
	struct suggestions near = { 0 };
	struct go_function go;
	const char *name;
	GElf_Sym symbol;

	vec_for(image, &s->images) {
		for (uint64_t n = 0; go_table_at(object_go_table((*image)->object), n, &go); n++)
			add_suggestion(s, &near, bytes_of(go.name));
		for (struct image_symbols all = image_symbols_of(*image);
		     image_symbols_next(&all, &symbol, &name);)
			if (is_function(*image, &symbol) && !strstr(name, ".cold"))
				add_suggestion(s, &near,
					       (struct bytes){ name, strcspn(name, "@") });
	}
	for (size_t distance = 0; distance <= FARTHEST_SUGGESTION; distance++) {
		bool is_nearest = !out->size;

		vec_for(text, &near.by_distance[distance])
			if (is_nearest)
				buffer_printf(out, "%s'%s'", out->size ? " or " : "", *text);
		string_vec_release(&near.by_distance[distance]);
	}
	buffer_release(&near.plain);
}

static struct error *not_found(struct function_search *s)
{
	SCOPED(buffer_release) struct buffer near = { 0 };
	const char *where = s->images.count == 1 ? image_path(s->images.items[0])
						 : "the target or the libraries that it links";

	vec_for(image, &s->images)
		if (count_inlined(s, *image))
			return error_new(
				ERROR_FAILED,
				"'%s' was inlined into all its callers in %s, so there is no call to probe; probe a caller, or mark it noinline",
				s->pattern.text, image_path(*image));

	const struct foreign_file *foreign =
		s->images.count ? s->images.items[0]->owner->foreign.items : NULL;

	if (foreign)
		notify(s->notifier, "'%s' is %s, and was not searched for functions", foreign->path,
		       elf_abi_describe_foreign(foreign->abi));
	list_suggestions(s, &near);
	if (near.size)
		return error_new(ERROR_USAGE, "there is no function '%s' in %s; did you mean %s?",
				 s->pattern.text, where, buffer_text(&near));
	return error_new(
		ERROR_USAGE,
		"there is no function '%s' in %s; if it is loaded later write func:NAME@FILE, and if its file is stripped install the debug symbols. Only native functions can be probed",
		s->pattern.text, where);
}

static void warn_of_files_and_inlining(struct function_search *s)
{
	SCOPED(buffer_release) struct buffer list = { 0 };
	size_t count = 0;

	vec_for(function, &s->found) {
		struct image *image = function->location.image;

		if (function > s->found.items && image == function[-1].location.image)
			continue;
		if (count++ < MAX_NAMED_FILES)
			buffer_printf(&list, "%s%s", list.size ? ", " : "", image_path(image));

		size_t copies = count_inlined(s, image);

		if (copies)
			notify(s->notifier,
			       "func:%s was inlined in %s place%s in %s, and those calls are missed; mark it noinline to see them",
			       s->pattern.text, format_count(copies).text, plural(copies),
			       path_base(image_path(image)));
	}
	if (count > 1)
		notify(s->notifier, "func:%s is probed in %zu files: %s%s; add @FILE to choose one",
		       s->pattern.text, count, buffer_text(&list),
		       count > MAX_NAMED_FILES ? " and more" : "");
}

struct error *function_search_list(struct function_search *s)
{
	TRY(search_all(s));
	if (!s->found.count && strpbrk(s->pattern.text, "*?[")) {
		s->pattern.is_glob = true;
		TRY(search_all(s));
	}
	vec_sort(&s->found, compare_functions);
	remove_if(s, is_alias);
	return NULL;
}

struct error *function_search_run(struct function_search *s)
{
	TRY(function_search_list(s));
	if (!s->found.count)
		return not_found(s);
	if (s->found.count > MAX_FUNCTIONS)
		return error_new(
			ERROR_USAGE,
			"func:%s matches %s functions, and the most is %s; narrow it, or add @FILE",
			s->pattern.text, format_count(s->found.count).text,
			format_count(MAX_FUNCTIONS).text);
	remove_if(s, is_wrapper);
	warn_of_files_and_inlining(s);
	return NULL;
}
