#include "lib/runtime/v8/layout.h"

#include "lib/base/text.h"
#include "lib/object/symtab.h"

#define VERSION_SYMBOL "_ZN2v88internal7Version6major_E"
#define SIZES_SYMBOL "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"
#define CONSTANT(member, prefix)                           \
	{                                                  \
		offsetof(struct v8_layout, member), prefix \
	}

/* A field's symbol ends with its C++ type, which changes between versions. */
static const struct {
	size_t offset;
	const char *prefix;
} constants[] = {
	CONSTANT(first_nonstring, "FirstNonstringType"),
	CONSTANT(bytecode_type, "type_BytecodeArray__"),
	CONSTANT(code_type, "type_Code__"),
	CONSTANT(stream_type, "type_InstructionStream__"),
	CONSTANT(shared_type, "type_SharedFunctionInfo__"),
	CONSTANT(wrapper_type, "type_SharedFunctionInfoWrapper__"),
	CONSTANT(script_type, "type_Script__"),
	CONSTANT(scope_type, "type_ScopeInfo__"),
	CONSTANT(debug_info_type, "type_DebugInfo__"),
	CONSTANT(function_type, "type_JSFunction__"),
	CONSTANT(array_type, "type_FixedArray__"),
	CONSTANT(interpreter_data_type, "type_InterpreterData__"),
	CONSTANT(map_type, "class_Map__instance_type__"),
	CONSTANT(function_shared, "class_JSFunction__shared__"),
	CONSTANT(shared_name, "class_SharedFunctionInfo__name_or_scope_info__"),
	CONSTANT(shared_script, "class_SharedFunctionInfo__script_"),
	CONSTANT(script_source, "class_Script__source__"),
	CONSTANT(script_name, "class_Script__name__"),
	CONSTANT(script_line_ends, "class_Script__line_ends__"),
	CONSTANT(bytecode_data, "class_BytecodeArray__data__"),
	CONSTANT(code_stream, "class_Code__instruction_stream__"),
	CONSTANT(code_start, "class_Code__instruction_start__"),
	CONSTANT(code_flags, "class_Code__flags__"),
	CONSTANT(code_size, "class_Code__instruction_size__"),
	CONSTANT(scope_local_count, "scopeinfo_idx_ncontextlocals"),
	CONSTANT(scope_first_local, "scopeinfo_idx_first_vars"),
	CONSTANT(deopt_literals, "DeoptimizationDataLiteralArrayIndex"),
	CONSTANT(deopt_shared, "DeoptimizationDataSharedFunctionInfoIndex"),
	CONSTANT(deopt_shared, "DeoptimizationDataWrappedSharedFunctionInfoIndex"),
	CONSTANT(deopt_inlinings, "DeoptimizationDataInliningPositionsIndex"),
	CONSTANT(baseline_kind, "CodeKindBaseline"),
};

/* What the constants lack, for each release of V8 that a long-term version of Node has. */
static const struct release {
	uint32_t minor;
	struct v8_layout layout;
} releases[] = {
	{ 3,
	  { .version = 11,
	    .bytecode_positions = 32,
	    .code_data = 16,
	    .code_positions = 24,
	    .code_stream = 32,
	    .code_start = 40,
	    .code_flags = 48,
	    .code_size = 56,
	    .page_flags = 8,
	    .wrapper_type = UINT32_MAX } },
	{ 4,
	  { .version = 12,
	    .bytecode_positions = 24,
	    .code_data = 8,
	    .code_positions = 16,
	    .wrapper_type = UINT32_MAX } },
	{ 6, { .version = 13, .bytecode_positions = 24, .code_data = 8, .code_positions = 16 } },
};

static uint32_t value_of(const struct elf_file *file, const GElf_Sym *symbol)
{
	struct cursor c = cursor_of(elf_file_bytes_at(file, symbol->st_value));

	return cursor_u32(&c);
}

static uint32_t value_by_name(const struct elf_file *file, const char *name)
{
	GElf_Sym symbol;

	return elf_file_find_symbol(file, name, &symbol) ? value_of(file, &symbol) : 0;
}

static void take_symbol(const struct elf_file *file, const GElf_Sym *symbol, const char *name,
			struct v8_layout *out)
{
	if (!strcmp(name, SIZES_SYMBOL) && symbol->st_size <= sizeof(out->bytecode_sizes)) {
		struct cursor c = cursor_of(elf_file_bytes_at(file, symbol->st_value));
		struct bytes sizes = cursor_bytes(&c, symbol->st_size);

		memcpy(out->bytecode_sizes, sizes.data, sizes.size);
		out->bytecode_count = sizes.size / 3;
	}
	if (!text_starts_with(name, "v8dbg_"))
		return;

	uint32_t value = value_of(file, symbol);

	name += strlen("v8dbg_");
	if (!strcmp(name, "TaggedSize"))
		out->tagged_size = value;
	for (size_t i = 0; i < ARRAY_SIZE(constants); i++)
		if (text_starts_with(name, constants[i].prefix))
			memcpy((char *)out + constants[i].offset, &value, sizeof(value));
}

const char *v8_read_layout(const struct elf_file *file, struct v8_layout *out)
{
	uint32_t major = value_by_name(file, VERSION_SYMBOL);
	uint32_t minor = value_by_name(file, "_ZN2v88internal7Version6minor_E");
	struct symbol_walk walk = symbol_walk_of(file);
	GElf_Sym symbol;
	const char *name;

	*out = (struct v8_layout){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(releases); i++)
		if (releases[i].layout.version == major && releases[i].minor == minor)
			*out = releases[i].layout;
	if (!out->version)
		return "only the V8 of Node 20, 22 and 24 is supported";
	while (symbol_walk_next(&walk, &symbol, &name))
		if (symbol.st_shndx != SHN_UNDEF)
			take_symbol(file, &symbol, name, out);
	for (size_t i = 0; i < ARRAY_SIZE(constants); i++)
		if (!memcmp((char *)out + constants[i].offset, &(uint32_t){ 0 }, sizeof(uint32_t)))
			return "it lacks some of V8's v8dbg constants";
	return out->tagged_size == sizeof(uint64_t) ? NULL
						    : "it was built with pointer compression";
}
