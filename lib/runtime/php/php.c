/* Recognises a build of PHP, and names its functions. */
#include "lib/runtime/php/php.h"

#include "lib/bpf/image.h"
#include "lib/runtime/interpreter/tracker.h"
#include "lib/runtime/php/layout.h"

static const struct php_layout layouts[] = {
#include "lib/runtime/php/layouts.inc"
};

enum {
	API_DIGITS = 8
};

/* The module build ID, which follows "API", is the API's number and then ",NTS" or ",TS". */
static bool is_module_build_id(const char *text)
{
	return strspn(text, "0123456789") == API_DIGITS && text[API_DIGITS] == ',';
}

static bool inspect(const struct elf_file *file, struct interpreter_build *build)
{
	const struct php_layout *layout = NULL;
	GElf_Sym symbol;

	if (!elf_file_find_symbol(file, "zend_vm_kind", &symbol) ||
	    !elf_file_find_symbol(file, "execute_ex", &symbol))
		return false;

	char *options;
	unsigned long api =
		strtoul(interpreter_find_text(file, "API", is_module_build_id), &options, 10);

	build->loop_address = symbol.st_value;
	build->version = xasprintf("PHP (API %lu)", api);
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		layout = layouts[i].version == api ? &layouts[i] : layout;
	if (!layout)
		build->problem = xstrdup("it knows only 8.0 to 8.5");
	else if (strstr(options, "debug"))
		build->problem = xstrdup("it is a debug build");
	else if (!interpreter_locate_state(file, "executor_globals", build))
		build->problem = xstrdup("it is a thread-safe (ZTS) build");
	else
		INTERPRETER_SET_LAYOUT(build, *layout);
	return true;
}

/* The code of a file has no name. An anonymous class's name ends at its first NUL. */
static void format_name(const struct code_fields *code, struct buffer *out)
{
	const char *name = code->fields[FIELD_NAME].data, *class = code->fields[FIELD_CLASS].data;

	buffer_printf(out, "%s%s%s", class, *class ? "::" : "", *name ? name : "{main}");
}

static struct bytes bpf_image(void)
{
	return BPF_IMAGE(php);
}

const struct interpreter php_interpreter = {
	.name = "PHP",
	.program = "php",
	.kind = MODULE_PHP,
	.attachment = ATTACHMENT_PHP_FRAMES,
	.bpf_image = bpf_image,
	.walker = &php_walker,
	.has_jit = true,
	.has_global_frames = true,
	.inspect = inspect,
	.format_name = format_name,
};

static void *create(const struct runtime_context *context)
{
	return tracker_new(context, &php_interpreter);
}

const struct runtime_ops php_runtime = { .create = create, TRACKER_OPS };
