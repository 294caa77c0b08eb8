/* Recognises a build of CPython, and finds its layout. */
#include "lib/runtime/python/python.h"

#include "lib/base/text.h"
#include "lib/bpf/image.h"
#include "lib/runtime/interpreter/tracker.h"
#include "lib/runtime/python/layout.h"
#include "lib/runtime/python/lines.h"

#include <ctype.h>

enum {
	FIRST_WITH_PERF_MAP = 12,
	FIRST_WITH_QUALIFIED_NAMES = 11,
	RELEASE_CANDIDATE = 0xc, /* the level in PY_VERSION_HEX from which the layout is frozen */
};

struct python_version {
	uint16_t version;
	struct python_layout fixed;
	struct python_layout described; /* where _Py_DebugOffsets has the other members */
};

static const struct python_version versions[] = {
#include "lib/runtime/python/layouts.inc"
};

static bool starts_with_digit(const char *text)
{
	return isdigit((unsigned char)*text);
}

/* A program that has libpython linked into it and is then stripped keeps only the section. */
static bool locate_runtime(const struct elf_file *file, struct interpreter_build *build,
			   uint64_t *elf_addr)
{
	GElf_Shdr section;
	GElf_Sym symbol;

	if (interpreter_locate_state(file, "_PyRuntime", build) &&
	    elf_file_find_symbol(file, "_PyRuntime", &symbol))
		*elf_addr = symbol.st_value;
	else if (elf_file_section(file, ".PyRuntime", &section))
		*elf_addr = build->config.state.address = section.sh_addr;
	return *elf_addr;
}

/* Fills in what _Py_DebugOffsets describes. Returns the reason if that cannot be used. */
static const char *read_described(struct bytes offsets, const struct python_version *version,
				  struct python_layout *layout)
{
	const uint16_t *positions = (const uint16_t *)&version->described;
	struct cursor c = cursor_of(offsets);
	bool has_cookie = bytes_equal(cursor_bytes(&c, 8), bytes_of("xdebugpy"));
	uint64_t release = cursor_u64(&c);

	if (!has_cookie || (release >> 16 & 0xff) != version->version)
		return "its description of its own layout is missing";
	if (cursor_u64(&c))
		return "it is a free-threaded build";
	if ((release >> 4 & 0xf) < RELEASE_CANDIDATE)
		return "it is an alpha or beta release";
	for (size_t i = 0; i < sizeof(*layout) / sizeof(*positions); i++) {
		c = cursor_of(offsets);
		if (positions[i] && cursor_take(&c, positions[i], 1))
			((uint16_t *)layout)[i] = cursor_u64(&c);
	}
	return NULL;
}

static uint16_t largest(const uint16_t *values, size_t count)
{
	return count ? MAX(values[0], largest(values + 1, count - 1)) : 0;
}

static const char *find_layout(const struct elf_file *file, unsigned int minor,
			       struct interpreter_build *build)
{
	const struct python_version *version = NULL;
	uint64_t runtime = 0;

	for (size_t i = 0; i < ARRAY_SIZE(versions); i++)
		version = versions[i].version == minor ? &versions[i] : version;
	if (!version)
		return "it knows only 3.9 to 3.15";
	if (!locate_runtime(file, build, &runtime))
		return "it has no symbol _PyRuntime";
	/* That option adds two pointers to every object, until 3.13. */
	if (minor < 13 && elf_file_mentions_symbol(file, "PyModule_Create2TraceRefs"))
		return "it is a debug build with --with-trace-refs";

	struct python_layout layout = version->fixed;
	const char *problem =
		version->described.interpreters
			? read_described(elf_file_bytes_at(file, runtime), version, &layout)
			: NULL;
	const uint16_t in_frame[] = { layout.frame_previous, layout.frame_code,
				      layout.frame_position, layout.frame_owner & ~7 };
	const uint16_t in_code[] = { layout.code_name, layout.code_file, layout.code_lines,
				     layout.code_first_traceable };

	layout.version = minor;
	if (build->loop_address)
		layout.loop_distance = (int32_t)(build->loop_address - build->config.state.address);
	layout.frame_bytes = largest(in_frame, ARRAY_SIZE(in_frame)) + sizeof(uint64_t);
	layout.code_bytes = largest(in_code, ARRAY_SIZE(in_code)) + sizeof(uint64_t);
	INTERPRETER_SET_LAYOUT(build, layout);
	return problem;
}

static bool inspect(const struct elf_file *file, struct interpreter_build *build)
{
	GElf_Shdr section;
	GElf_Sym symbol;

	if (!elf_file_find_symbol(file, "PyEval_EvalFrameEx", &symbol) &&
	    !elf_file_section(file, ".PyRuntime", &section))
		return false;
	if (elf_file_find_symbol(file, "_PyEval_EvalFrameDefault", &symbol))
		build->loop_address = symbol.st_value;

	/* This is sys.implementation.cache_tag, which even a file without symbols has. */
	unsigned int minor =
		strtoul(interpreter_find_text(file, "cpython-3", starts_with_digit), NULL, 10);
	const char *problem = find_layout(file, minor, build);

	build->version =
		minor ? xasprintf("Python 3.%u", minor) : xstrdup("this version of Python");
	build->problem = problem ? xstrdup(problem) : NULL;
	build->has_short_names = minor < FIRST_WITH_QUALIFIED_NAMES;
	if (minor >= FIRST_WITH_PERF_MAP)
		build->flag = "start python with -X perf, or set PYTHONPERFSUPPORT=1";
	return true;
}

static void format_name(const struct code_fields *code, struct buffer *out)
{
	buffer_add(out, code->fields[FIELD_NAME].data, code->fields[FIELD_NAME].size);
}

static struct bytes bpf_image(void)
{
	return BPF_IMAGE(python);
}

const struct interpreter python_interpreter = {
	.name = "Python",
	.program = "python",
	.kind = MODULE_PYTHON,
	.attachment = ATTACHMENT_PYTHON_FRAMES,
	.bpf_image = bpf_image,
	.walker = &python_walker,
	.reads_variables = true,
	.inspect = inspect,
	.format_name = format_name,
	.decode_lines = python_decode_lines,
};

static void *create(const struct runtime_context *context)
{
	return tracker_new(context, &python_interpreter);
}

const struct runtime_ops python_runtime = { .create = create, TRACKER_OPS };
