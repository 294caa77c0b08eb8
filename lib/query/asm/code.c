#include "lib/query/asm/code.h"

#include "lib/arch/format.h"
#include "lib/base/text.h"
#include "lib/object/relocation.h"
#include "lib/symbol/address_name.h"
#include "lib/symbol/demangle.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/utsname.h>

enum {
	LARGEST_FUNCTION = 4 << 20
};

/* The kernel's frames are relative to one of these, depending on the recorder. */
static const char *const kernel_anchors[] = { "_text", "_stext" };

/* On x86, the FDE of a signal trampoline starts one byte before its first instruction. */
static bool starts_early(const struct elf_file *file, const struct object_function *function)
{
	Dwarf_CFI *cfi = function->name.size || file->header.e_machine == EM_AARCH64
				 ? NULL
				 : dwarf_getcfi_elf(file->elf);
	SCOPED(drop_memory) Dwarf_Frame *frame = NULL;
	bool is_signal = false;

	if (cfi && !dwarf_cfi_addrframe(cfi, function->range.start, &frame))
		dwarf_frame_info(frame, NULL, NULL, &is_signal);
	dwarf_cfi_end(cfi);
	return is_signal;
}

struct error *machine_code_of_object(struct machine_code *code, struct object *object,
				     uint64_t elf_addr)
{
	const char *path = object->identity.path;
	struct object_function function;

	if (!object_is_readable(object))
		return error_new(
			ERROR_FAILED,
			"'%s' %s; restore the build that was profiled to see its instructions",
			path, object_problem_text(object->problem));
	if (!insn_can_format(object->file->header.e_machine))
		return error_new(ERROR_FAILED,
				 "'%s' is for a CPU other than x86 and arm64; use objdump", path);
	if (!object_find_function(object, elf_addr, &function))
		return error_new(
			ERROR_FAILED,
			"no symbol or unwind table of '%s' says where the code at 0x%" PRIx64
			" starts; install its debug symbols",
			path, elf_addr);
	code->object = object;
	code->machine = object->file->header.e_machine;
	code->start = function.range.start + starts_early(object->file, &function);
	code->bytes = elf_file_bytes_at(object->file, code->start);
	code->bytes.size =
		MIN(MIN(code->bytes.size, function.range.end - code->start), LARGEST_FUNCTION);
	if (code->bytes.size)
		return NULL;
	return error_new(ERROR_FAILED, "'%s' holds only debug info; restore the program itself",
			 path);
}

static struct object *find_vmlinux(struct symbolizer *symbolizer, const struct module *module)
{
	static const char *const places[][2] = { { "/usr/lib/debug/boot/vmlinux-", "" },
						 { "/usr/lib/debug/lib/modules/", "/vmlinux" },
						 { "/boot/vmlinux-", "" },
						 { "/lib/modules/", "/build/vmlinux" } };
	struct bytes id = tables_string(symbolizer->tables, module->build_id);
	SCOPED(string_vec_release) string_vec paths = { 0 };
	struct utsname system;

	uname(&system);
	if (symbolizer->objects->vmlinux)
		vec_push(&paths, xstrdup(symbolizer->objects->vmlinux));
	for (size_t i = 0; i < ARRAY_SIZE(places) && !symbolizer->objects->vmlinux; i++)
		vec_push(&paths, xasprintf("%s%s%s", places[i][0], system.release, places[i][1]));
	vec_for(path, &paths) {
		SCOPED(drop_elf_file) struct elf_file *file = elf_file_open(*path);

		if (file && bytes_equal(file->build_id, id))
			return object_store_find(
				symbolizer->objects,
				&(struct object_identity){ .path = *path,
							   .build_id = build_id_of(id) });
	}
	return NULL;
}

static struct error *take_from_vmlinux(struct machine_code *code, struct object *vmlinux,
				       const char *name, uint64_t offset)
{
	uint64_t anchors[ARRAY_SIZE(kernel_anchors)] = { 0 };
	GElf_Sym symbol;

	if (!object_is_readable(vmlinux))
		return machine_code_of_object(code, vmlinux, 0);
	for (size_t i = 0; i < ARRAY_SIZE(anchors); i++)
		if (elf_file_find_symbol(vmlinux->file, kernel_anchors[i], &symbol))
			anchors[i] = symbol.st_value;

	struct symbol_walk walk = symbol_walk_of(vmlinux->file);

	for (const char *found; symbol_walk_next(&walk, &symbol, &found);) {
		code->bias = symbol.st_value - offset;
		if (code->bias && (code->bias == anchors[0] || code->bias == anchors[1]) &&
		    !strcmp(found, name))
			return machine_code_of_object(code, vmlinux, symbol.st_value);
	}
	return error_new(ERROR_FAILED,
			 "'%s' has no symbol '%s'; name a vmlinux that is not stripped",
			 vmlinux->identity.path, name);
}

/* A symbol list gives no sizes, so this searches for the first byte of another function. */
static size_t kernel_function_size(struct kallsyms *kallsyms, uint64_t start)
{
	struct kernel_function found;
	size_t last = 0;

	for (size_t step = LARGEST_FUNCTION / 2; step; step /= 2)
		if (kallsyms_find(kallsyms, start + last + step, &found) && found.start == start)
			last += step;
	return last + 1;
}

static bool read_kcore(struct machine_code *code, size_t size)
{
	SCOPED(drop_fd) int fd = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
	Elf *elf = elf_version(EV_CURRENT) && fd >= 0 ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
	GElf_Ehdr header = { 0 };
	GElf_Phdr segment;

	gelf_getehdr(elf, &header);
	code->machine = header.e_machine;
	for (int i = 0; !code->bytes.size && gelf_getphdr(elf, i, &segment); i++) {
		uint64_t offset = code->start - segment.p_vaddr;

		if (segment.p_type == PT_LOAD && offset < segment.p_filesz &&
		    pread(fd, buffer_reserve(&code->copy, size), size,
			  (off_t)(segment.p_offset + offset)) == (ssize_t)size)
			code->bytes = (struct bytes){ code->copy.data, size };
	}
	elf_end(elf);
	return code->bytes.size && insn_can_format(code->machine);
}

static bool take_from_kcore(struct machine_code *code, const char *name, uint64_t offset)
{
	struct kernel_function found;

	code->kallsyms = kallsyms_open("/proc/kallsyms");
	for (size_t i = 0; i < ARRAY_SIZE(kernel_anchors); i++) {
		code->bias = kallsyms_anchor(code->kallsyms, kernel_anchors[i]);
		code->start = code->bias + offset;
		if (kallsyms_find(code->kallsyms, code->start, &found) &&
		    found.start == code->start && !strcmp(found.name, name))
			return read_kcore(code, kernel_function_size(code->kallsyms, code->start));
	}
	return false;
}

static struct error *take_from_kernel(struct machine_code *code, struct symbolizer *symbolizer,
				      const struct function *function)
{
	const struct tables *tables = symbolizer->tables;
	const struct module *module = tables_module(tables, function->module);
	const char *name = tables_text(tables, function->name),
		   *given = symbolizer->objects->vmlinux;
	struct build_id running = kernel_build_id();

	if (!module->build_id)
		return error_new(
			ERROR_FAILED,
			"the recording does not say which build %s was, so its instructions are not shown; annotate a function of the kernel proper",
			tables_text(tables, module->path));

	struct object *vmlinux = find_vmlinux(symbolizer, module);

	if (vmlinux)
		return take_from_vmlinux(code, vmlinux, name, function->start);
	if (given)
		return error_new(
			ERROR_FAILED,
			"'%s' is not the ELF file of the kernel that was profiled; name the uncompressed vmlinux of that build",
			given);
	if (bytes_equal(build_id_bytes(&running), tables_string(tables, module->build_id)) &&
	    take_from_kcore(code, name, function->start))
		return NULL;
	return error_new(
		ERROR_FAILED,
		"the kernel's code was not found; name its vmlinux with -k, or %s on the machine that runs it, if that has /proc/kcore",
		geteuid() ? "use sudo" : "annotate");
}

struct error *machine_code_open(struct machine_code *code, struct symbolizer *symbolizer,
				uint32_t frame)
{
	const struct tables *tables = symbolizer->tables;
	struct function function = *tables_frame_function(tables, frame);
	const struct module *module = tables_module(tables, function.module);
	const char *path = tables_text(tables, module->path);

	if (module->kind == MODULE_KERNEL)
		return take_from_kernel(code, symbolizer, &function);
	if (module->kind != MODULE_FILE && module->kind != MODULE_VDSO)
		return error_new(
			ERROR_FAILED,
			"the code in %s is interpreted or was generated at run time, and a recording keeps no instructions of it; annotate a native function",
			path);

	struct object *object = symbolizer_object(symbolizer, function.module);

	if (!object)
		return error_new(ERROR_FAILED,
				 "the recorder could not read '%s'; record again as a user who can",
				 path);
	return machine_code_of_object(code, object, tables_frame_address(tables, frame));
}

void machine_code_release(struct machine_code *code)
{
	kallsyms_free(code->kallsyms);
	buffer_release(&code->copy);
	vec_release(&code->slots);
}

static void read_slots(struct machine_code *code)
{
	struct relocation_walk walk = relocation_walk_of(code->object->file);
	GElf_Shdr got;

	code->has_read_slots = true;
	if (!elf_file_section(code->object->file, ".got", &got))
		return;
	for (GElf_Rela relocation; relocation_walk_next(&walk, &relocation);)
		if (relocation.r_offset - got.sh_addr < got.sh_size)
			vec_push(&code->slots,
				 (struct got_slot){ relocation.r_offset, relocation.r_addend,
						    relocation_symbol(&walk, &relocation) });
	vec_sort_by_key(&code->slots);
}

/* Rust and code built with -fno-plt call through the GOT. */
static bool add_slot_name(struct machine_code *code, uint64_t addr, struct buffer *out)
{
	if (!code->has_read_slots)
		read_slots(code);

	const struct got_slot *slot = vec_floor(&code->slots, addr);

	if (!slot || slot->addr != addr)
		return false;
	if (slot->symbol && *slot->symbol)
		demangle(out, slot->symbol);
	else if (!address_name_add(out, code->object, slot->target))
		return false;
	buffer_add_text(out, "@got");
	return true;
}

bool machine_code_add_name(struct machine_code *code, uint64_t addr, struct buffer *out)
{
	struct kernel_function found;

	if (code->object)
		return address_name_add(out, code->object, addr) || add_slot_name(code, addr, out);
	if (!kallsyms_find(code->kallsyms, addr, &found) || found.start != addr)
		return false;
	buffer_add_text(out, found.name);
	return true;
}
