#include "lib/symbol/homonyms.h"

#include "lib/base/text.h"
#include "lib/symbol/demangle.h"

enum {
	/* Bounds the work for a generic function, which can have thousands of instances. */
	MAX_COMPARISONS = 64
};

/* Removes . and .. from a path, as units may name one header a/../x.h and b/../x.h. */
static char *without_dots(const char *path)
{
	SCOPED(string_vec_release) string_vec parts = { 0 };
	struct buffer out = { 0 };

	string_vec_split(&parts, path, "/");
	vec_for(part, &parts) {
		const uint8_t *slash = out.size ? memrchr(out.data, '/', out.size) : NULL;

		if (!strcmp(*part, ".."))
			out.size = slash ? slash - out.data : 0;
		else if (strcmp(*part, ".") != 0)
			buffer_printf(&out, "/%s", *part);
	}
	return buffer_text(&out);
}

/* False if either path is relative, because its base folder is unknown. */
static bool are_different_files(const char *a, const char *b)
{
	if (a == b || *a != '/' || *b != '/')
		return false;

	SCOPED(drop_memory) char *x = without_dots(a), *y = without_dots(b);

	return strcmp(x, y) != 0;
}

/* The suffix needed to tell two same-named definitions apart; none if they are one function. */
static enum suffix_kind suffix_between(const struct tables *tables, const struct definition *a,
				       const struct definition *b)
{
	const char *a_file = tables_text(tables, a->file), *b_file = tables_text(tables, b->file);

	/* Modules of one name are builds of one file, unless they are source files. */
	bool is_other_build =
		a->module != b->module && !module_is_managed(tables_module(tables, a->module));

	if (is_other_build || (a->is_external && b->is_external && a->symbol == b->symbol))
		return SUFFIX_NONE;
	/* C++ constructors and destructors have several symbols (C1, C2, D0) for one function. */
	if (a->symbol != b->symbol &&
	    symbol_is_constructor_or_destructor(tables_text(tables, a->symbol)))
		return SUFFIX_NONE;
	if (!a->line || !b->line)
		return a->name == b->name && a->start && b->start && a->start != b->start
			       ? SUFFIX_FILE_NAME
			       : SUFFIX_NONE;
	if (a->line != b->line || strcmp(path_base(a_file), path_base(b_file)) != 0)
		return SUFFIX_FILE_NAME;
	return are_different_files(a_file, b_file) ? SUFFIX_PATH : SUFFIX_NONE;
}

static uint32_t group_for(struct homonyms *h, struct tables *tables, const struct definition *d)
{
	const char *text = tables_text(tables, d->name);
	struct bytes plain = { text, name_without_clone_marks(text) };
	uint32_t name = text[plain.size] ? interner_add(&tables->strings, plain) : d->name;
	uint32_t known = map_get(&h->group_by_name, pair_key(d->dso, name));

	if (known)
		return known - 1;
	vec_push(&h->groups, (struct homonym_group){ .name = name,
						     .suffix = interner_find(&h->ambiguous, plain)
								       ? SUFFIX_FILE_NAME
								       : SUFFIX_NONE });
	map_put(&h->group_by_name, pair_key(d->dso, name), h->groups.count);
	return h->groups.count - 1;
}

uint32_t homonyms_add(struct homonyms *h, struct tables *tables, const struct definition *d)
{
	if (!h->definitions.item_size)
		table_init(&h->definitions, sizeof(*d));

	size_t count = h->definitions.count;
	uint32_t id = table_add(&h->definitions, d);

	if (id < count)
		return id;

	uint32_t position = group_for(h, tables, d);
	struct homonym_group *group = &h->groups.items[position];
	enum suffix_kind suffix = group->suffix;

	for (size_t i = group->members.count - MIN(group->members.count, MAX_COMPARISONS);
	     i < group->members.count; i++) {
		enum suffix_kind needed =
			suffix_between(tables, d, homonyms_get(h, group->members.items[i]));

		suffix = MAX(suffix, needed);
	}
	if (suffix != group->suffix)
		vec_for(member, &group->members)
			vec_push(&h->changed, *member);
	group->suffix = suffix;
	vec_push(&group->members, id);
	vec_push(&h->changed, id);
	*vec_at(&h->group_by_definition, id) = position;
	return id;
}

void homonyms_expect(struct homonyms *h, const char *shown_name)
{
	SCOPED(drop_memory) char *name = xstrndup(shown_name, name_without_suffix(shown_name));

	if (shown_name[strlen(name)])
		interner_add(&h->ambiguous, (struct bytes){ name, name_without_clone_marks(name) });
}

void homonyms_share(struct homonyms *to, const struct homonyms *from, const struct tables *tables)
{
	vec_for(group, &from->groups)
		if (group->suffix)
			interner_add(&to->ambiguous, tables_string(tables, group->name));
}

void homonyms_forget(struct homonyms *h)
{
	vec_for(group, &h->groups)
		vec_release(&group->members);
	table_release(&h->definitions);
	vec_release(&h->group_by_definition);
	vec_release(&h->groups);
	map_release(&h->group_by_name);
	vec_release(&h->changed);
	*h = (struct homonyms){ .ambiguous = h->ambiguous };
}

void homonyms_release(struct homonyms *h)
{
	homonyms_forget(h);
	interner_release(&h->ambiguous);
}
