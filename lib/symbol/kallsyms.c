#include "lib/symbol/kallsyms.h"

#include "lib/base/intern.h"
#include "lib/base/text.h"
#include "lib/object/elf.h"

/* kallsyms gives no sizes, so a function extends to the next symbol, but at most this far. */
enum {
	MAX_FUNCTION_SIZE = 128 << 10
};

struct kernel_symbol {
	uint64_t start;
	uint32_t name; /* offset in `names`; 0 if the symbol only marks the end of a function */
	uint32_t module;
};

struct kallsyms {
	FILE *file; /* NULL once the whole file has been read */
	VEC(struct kernel_symbol) symbols;
	struct buffer names;
	struct interner kept; /* module names, and the function names returned to callers */
	uint64_t base;
	uint64_t text_addr, stext_addr;
	bool past_text; /* the sorted part of the file, which is vmlinux, has been read */
	struct kernel_lookup lookup;
	char *line;
	size_t line_capacity;
};

struct kallsyms *kallsyms_open(const char *path)
{
	struct kallsyms *k = xcalloc(1, sizeof(*k));
	struct stat st;
	SCOPED(drop_fd) int fd = io_open_regular(path, &st);

	k->file = fd < 0 ? NULL : fdopen(fd, "r");
	if (k->file)
		fd = -1;
	buffer_add_byte(&k->names, 0);
	return k;
}

void kallsyms_free(struct kallsyms *k)
{
	if (!k)
		return;
	drop_file(&k->file);
	vec_release(&k->symbols);
	buffer_release(&k->names);
	interner_release(&k->kept);
	free(k->line);
	free(k);
}

static void finish_reading(struct kallsyms *k)
{
	fclose(MOVE(k->file));
	if (k->past_text)
		vec_sort_by_key(&k->symbols);
}

/* Keeps the last of several names at one address, since markers such as _stext come first. */
static void add_symbol(struct kallsyms *k, struct kernel_symbol symbol, const char *name)
{
	if (k->symbols.count && vec_last(&k->symbols).start == symbol.start) {
		if (!name)
			return;
		k->symbols.count--;
	}
	if (name) {
		symbol.name = k->names.size;
		buffer_add(&k->names, name, strlen(name) + 1);
	}
	vec_push(&k->symbols, symbol);
}

/* "ADDRESS TYPE NAME", and then maybe a tab and "[MODULE]" */
static void read_line(struct kallsyms *k)
{
	char *rest;

	if (getline(&k->line, &k->line_capacity, k->file) < 0) {
		finish_reading(k);
		return;
	}

	struct kernel_symbol symbol = { .start = strtoull(k->line, &rest, 16) };

	if (strnlen(rest, 4) < 4)
		return;

	bool is_code = strchr("tTwW", rest[1]);

	rest += 3;

	const char *name = strsep(&rest, "\t\n");

	if (!symbol.start) {
		if (is_code)
			finish_reading(k); /* kptr_restrict hides the addresses from this user */
		return;
	}
	if (rest && *rest == '[')
		symbol.module = interner_add(&k->kept, bytes_of(strsep(&rest, "\n")));
	if (!strcmp(name, "_text"))
		k->text_addr = symbol.start;
	if (!strcmp(name, "_stext"))
		k->stext_addr = symbol.start;
	if (is_code && !k->base)
		k->base = symbol.start;
	if (!strcmp(name, "_etext") || !strcmp(name, "_einittext"))
		is_code = false;
	k->past_text |=
		symbol.module || (k->symbols.count && symbol.start < vec_last(&k->symbols).start);
	if (is_code || (k->symbols.count && vec_last(&k->symbols).name))
		add_symbol(k, symbol, is_code ? name : NULL);
}

uint64_t kallsyms_base(struct kallsyms *k)
{
	while (k->file && !k->base)
		read_line(k);
	return k->base;
}

uint64_t kallsyms_anchor(struct kallsyms *k, const char *name)
{
	const uint64_t *addr = !strcmp(name, "_text")	 ? &k->text_addr
			       : !strcmp(name, "_stext") ? &k->stext_addr
							 : NULL;

	while (addr && k->file && !*addr)
		read_line(k);
	return addr ? *addr : 0;
}

void kallsyms_use_lookup(struct kallsyms *k, struct kernel_lookup lookup)
{
	k->lookup = lookup;
}

static const char *keep(struct kallsyms *k, const char *text, size_t size)
{
	return interner_get(&k->kept, interner_add(&k->kept, (struct bytes){ text, size })).data;
}

/* Parses %pS output: "NAME+0xOFFSET/0xSIZE" and maybe " [MODULE]", or a number if unknown. */
static bool read_description(struct kallsyms *k, const char *text, uint64_t runtime_addr,
			     struct kernel_function *out)
{
	const char *plus = strchr(text, '+'), *module = strchr(text, '[');

	if (!plus)
		return false;
	if (text_starts_with(text, "bpf_prog_") && strspn(text + 9, "0123456789abcdef") == 16)
		module = "[bpf]";
	out->start = runtime_addr - strtoull(plus + 1, NULL, 16);
	out->name = keep(k, text, plus - text);
	out->module = module ? keep(k, module, strlen(module)) : NULL;
	return true;
}

/* Whether enough has been read. Only true within vmlinux, as module symbols are unsorted. */
static bool has_read_beyond(const struct kallsyms *k, uint64_t runtime_addr)
{
	return k->symbols.count && !k->past_text && runtime_addr >= k->base &&
	       runtime_addr < vec_last(&k->symbols).start;
}

bool kallsyms_find(struct kallsyms *k, uint64_t runtime_addr, struct kernel_function *out)
{
	SCOPED(buffer_release) struct buffer text = { 0 };

	/* If kallsyms hides addresses from this user, do not use the look-up either. */
	if (k->lookup.describe && kallsyms_base(k) &&
	    k->lookup.describe(k->lookup.context, runtime_addr, &text))
		return read_description(k, buffer_text(&text), runtime_addr, out);
	while (k->file && !has_read_beyond(k, runtime_addr))
		read_line(k);

	const struct kernel_symbol *symbol = vec_floor(&k->symbols, runtime_addr);

	if (!symbol || !symbol->name || runtime_addr - symbol->start >= MAX_FUNCTION_SIZE)
		return false;

	const char *name = (char *)k->names.data + symbol->name;

	out->start = symbol->start;
	out->name = keep(k, name, strlen(name));
	out->module = symbol->module ? interner_get(&k->kept, symbol->module).data : NULL;
	return true;
}

struct build_id kernel_build_id(void)
{
	SCOPED(buffer_release) struct buffer notes = { 0 };
	struct elf_note note;

	io_read_file("/sys/kernel/notes", &notes);
	for (struct cursor c = cursor_of(buffer_bytes(&notes)); elf_note_take(&c, 4, &note);)
		if (note.type == NT_GNU_BUILD_ID && bytes_equal(note.owner, bytes_of("GNU")))
			return build_id_of(note.body);
	return (struct build_id){ 0 };
}
