/* A line for each stack, as flamegraph.pl and its many relatives read it: "main;parse 1200". */
#include "lib/base/text.h"
#include "lib/export/formats.h"
#include "lib/export/shape.h"

#include <inttypes.h>

struct folding {
	const struct tables *tables;
	struct name_tree tree;
	string_vec names; /* escaped, by string */
	id_vec path;
};

static void folding_release(struct folding *f)
{
	name_tree_release(&f->tree);
	string_vec_release(&f->names);
	vec_release(&f->path);
}

/* The format has no quoting, so a semicolon, as in Java's and Rust's types, becomes a colon. */
static const char *safe_name(struct folding *f, uint32_t name)
{
	char **known = vec_at(&f->names, name);

	if (!*known) {
		struct buffer text = { 0 };

		text_escape_utf8(&text, tables_string(f->tables, name));
		*known = buffer_text(&text);
		for (char *c = *known; (c = strchr(c, ';'));)
			*c = ':';
	}
	return *known;
}

static void write_line(struct folding *f, uint32_t leaf, FILE *out)
{
	f->path.count = 0;
	for (uint32_t node = leaf; node; node = name_tree_node(&f->tree, node)->parent)
		vec_push(&f->path, name_tree_node(&f->tree, node)->name);
	while (f->path.count) {
		fputs_unlocked(safe_name(f, f->path.items[--f->path.count]), out);
		putc_unlocked(f->path.count ? ';' : ' ', out);
	}
	fprintf(out, "%" PRIu64 "\n", f->tree.weights.items[leaf].self);
}

static struct error *write_folded(struct export_job *job, FILE *out)
{
	SCOPED(folding_release) struct folding f = { .tables = job->symbolizer->tables };
	SCOPED(shaper_release) struct shaper shaper;

	shaper_init(&shaper, job);
	name_tree_init(&f.tree, &shaper, job->events.items[0]);
	for (uint32_t node = 1; node < f.tree.nodes.count; node++)
		if (f.tree.weights.items[node].self)
			write_line(&f, node, out);
	return NULL;
}

const struct export_format folded_format = {
	.name = "folded",
	.suffixes = (const char *const[]){ ".folded", ".collapsed", NULL },
	.one_event = true,
	.write = write_folded,
};
