/* Recognises a build of CRuby, and decodes the names and lines of its methods. */
#include "lib/runtime/ruby/ruby.h"

#include "lib/base/text.h"
#include "lib/bpf/image.h"
#include "lib/bpf/variable.h"
#include "lib/runtime/interpreter/tracker.h"
#include "lib/runtime/ruby/layout.h"

static const struct ruby_layout layouts[] = {
#include "lib/runtime/ruby/layouts.inc"
};

/* The state is ruby_current_ec, or if that has no symbol, all of the file's thread-locals. */
static bool locate_context(const struct elf_file *file, struct interpreter_config *config)
{
	static const char name[] = "ruby_current_ec";
	const GElf_Phdr *segment = elf_file_segment(file, PT_TLS);
	GElf_Sym symbol;

	if (!segment)
		return false;
	if (elf_file_find_symbol(file, name, &symbol)) {
		config->state_size = sizeof(uint64_t);
		return tls_locate(file, name, symbol.st_value, &config->state);
	}
	config->state_size = segment->p_memsz;
	return segment->p_memsz <= RUBY_SEARCHED_TLS && tls_locate(file, NULL, 0, &config->state);
}

static bool inspect(const struct elf_file *file, struct interpreter_build *build)
{
	const struct ruby_layout *layout = NULL;
	GElf_Sym symbol;

	if (!elf_file_find_symbol(file, "ruby_api_version", &symbol))
		return false;

	struct cursor c = cursor_of(elf_file_bytes_at(file, symbol.st_value));
	uint32_t major = cursor_u32(&c), minor = cursor_u32(&c);

	/* A program that refers to the variable has an empty copy of it. */
	if (!major)
		return false;
	build->version = xasprintf("Ruby %u.%u", major, minor);
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		layout = layouts[i].version == major * 100 + minor ? &layouts[i] : layout;
	if (!layout)
		build->problem = xstrdup("it knows only 3.0 to 4.0");
	else if (!locate_context(file, &build->config))
		build->problem = xstrdup("its thread-local ruby_current_ec cannot be located");
	else
		INTERPRETER_SET_LAYOUT(build, *layout);
	return true;
}

/* Names as in Ruby 3.4's backtraces: "Shop#total", "Shop.open", "block in Shop#total". */
static void format_name(const struct code_fields *code, struct buffer *out)
{
	const char *label = code->fields[FIELD_NAME].data, *class = code->fields[FIELD_CLASS].data;
	const char *method = label;

	for (const char *in; (in = strstr(method, " in "));)
		method = in + strlen(" in ");

	/* "<main>" and "<class:Shop>" are not methods, but "<=>" is. A "#<Class:0x...>" is no name.
	 */
	bool is_scope = *method == '<' && method[1] >= 'a' && method[1] <= 'z';

	buffer_add(out, label, method - label);
	if (*class && *class != '#' && !is_scope)
		buffer_printf(out, "%s%c", class, code->flags & RUBY_SINGLETON_METHOD ? '.' : '#');
	buffer_add_text(out, method);
}

/* RubyGems wraps the paths of some files like this, to keep them out of warnings. */
static struct bytes source_path(const char *file)
{
	static const char prefix[] = "<internal:";

	if (!text_starts_with(file, "<internal:/") || !text_ends_with(file, ">"))
		return bytes_of(file);
	return (struct bytes){ file + strlen(prefix), strlen(file) - strlen(prefix) - 1 };
}

/* Starts a line at `position`, with the next entry of the line table. */
static void add_line(struct cursor *entries, size_t entry_size, uint64_t position, line_table *out)
{
	struct cursor entry = cursor_of(cursor_bytes(entries, entry_size));
	uint32_t line = cursor_u32(&entry);

	if (!out->count || vec_last(out).line != line)
		vec_push(out, (struct code_line){ position, line });
}

static void decode_lines(const struct code_fields *code, line_table *out)
{
	enum {
		RANKS_PER_WORD = 9,
		RANK_BITS = 7,
		BLOCK_HEAD_SIZE = 16,
	};
	struct cursor entries = cursor_of(code->fields[FIELD_LINES]);
	struct cursor index = cursor_of(code->fields[FIELD_LINE_INDEX]);
	size_t entry_size = code->flags & 0xff;
	uint64_t position = 0, rank = 0;

	/* A rank is the number of entries that start at or before its position. */
	while (position < RUBY_RANKED_POSITIONS && cursor_more(&index)) {
		uint64_t word = cursor_u64(&index);

		for (int i = 0; i < RANKS_PER_WORD; i++, position++, word >>= RANK_BITS)
			for (; rank < (word & ((1 << RANK_BITS) - 1)); rank++)
				add_line(&entries, entry_size, position, out);
	}
	while (cursor_take(&index, BLOCK_HEAD_SIZE, 1)) {
		for (int i = 0; i < RUBY_BLOCK_POSITIONS / 64; i++, position += 64)
			for (uint64_t bits = cursor_u64(&index); bits; bits &= bits - 1)
				add_line(&entries, entry_size, position + __builtin_ctzll(bits),
					 out);
	}
}

static struct bytes bpf_image(void)
{
	return BPF_IMAGE(ruby);
}

const struct interpreter ruby_interpreter = {
	.name = "Ruby",
	.program = "ruby",
	.kind = MODULE_RUBY,
	.attachment = ATTACHMENT_RUBY_FRAMES,
	.bpf_image = bpf_image,
	.walker = &ruby_walker,
	.has_jit = true,
	.inspect = inspect,
	.format_name = format_name,
	.source_path = source_path,
	.decode_lines = decode_lines,
};

static void *create(const struct runtime_context *context)
{
	return tracker_new(context, &ruby_interpreter);
}

const struct runtime_ops ruby_runtime = { .create = create, TRACKER_OPS };
