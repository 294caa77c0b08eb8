#include "lib/unwind/libunwind.h"
#include "lib/arch/arm64/decode.h"
#include "lib/arch/host.h"

#include <libunwind.h>

/* libunwind exports this and every remote unwinder uses it, but no public header declares it. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
int search_unwind_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
			unw_proc_info_t *info, int need_unwind_info, void *context);

struct libunwind {
	unw_addr_space_t address_space;
	unw_cursor_t cursor;
	uint64_t space_serial; /* of the address space that libunwind's cache describes */
	struct walk *walk;
	struct registers first_regs; /* of the frame that the cursor started at */
	uint64_t first_addr;
	bool must_restart; /* we know a register that the cursor does not */
};

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
			  int need_unwind_info, void *context)
{
	const struct libunwind *lu = context;
	const struct mapping *mapping = lu->walk->mapping;

	if (ip < mapping->start || ip >= mapping->end)
		return -UNW_EINVALIDIP;

	const struct fde_index *fdes = object_fdes(mapping->object);
	unw_dyn_info_t table = {
		.format = UNW_INFO_FORMAT_REMOTE_TABLE,
		.start_ip = mapping->start,
		.end_ip = mapping->end,
		.u.rti = {
			.segbase = fdes->header_addr + mapping->bias,
			.table_data = fdes->table_addr + mapping->bias,
			.table_len = fdes->table.size / sizeof(unw_word_t),
		},
	};

	return search_unwind_table(space, ip, &table, info, need_unwind_info, context);
}

static void put_unwind_info(unw_addr_space_t space UNUSED, unw_proc_info_t *info UNUSED,
			    void *context UNUSED)
{
}

static int get_dyn_info_list_addr(unw_addr_space_t space UNUSED, unw_word_t *addr UNUSED,
				  void *context UNUSED)
{
	return -UNW_ENOINFO;
}

static int access_mem(unw_addr_space_t space UNUSED, unw_word_t addr, unw_word_t *value, int write,
		      void *context)
{
	struct walk *walk = ((struct libunwind *)context)->walk;
	const struct mapping *mapping = walk->mapping;

	if (write)
		return -UNW_EINVAL;
	if (walk_peek(walk, addr, value))
		return 0;

	struct bytes bytes = elf_file_bytes_at(mapping->object->file, addr - mapping->bias);

	if (!bytes.size) {
		walk_stop_outside(walk, addr);
		return -UNW_EINVAL;
	}
	*value = 0;
	memcpy(value, bytes.data, MIN(bytes.size, sizeof(*value)));
	return 0;
}

/* libunwind numbers the general registers as DWARF does. */
static int access_reg(unw_addr_space_t space UNUSED, unw_regnum_t number, unw_word_t *value,
		      int write, void *context)
{
	const struct libunwind *lu = context;

	if (!write && number == HOST_LIBUNWIND_PC) {
		*value = lu->first_addr;
		return 0;
	}
	if (write || number < 0 || number >= MAX_REGISTERS || !(lu->first_regs.known >> number & 1))
		return -UNW_EBADREG;
	*value = lu->first_regs.value[number];
	return 0;
}

struct libunwind *libunwind_new(void)
{
	unw_accessors_t accessors = {
		.find_proc_info = find_proc_info,
		.put_unwind_info = put_unwind_info,
		.get_dyn_info_list_addr = get_dyn_info_list_addr,
		.access_mem = access_mem,
		.access_reg = access_reg,
	};
	struct libunwind *lu = xcalloc(1, sizeof(*lu));

	lu->address_space = unw_create_addr_space(&accessors, 0);
	if (lu->address_space)
		unw_set_caching_policy(lu->address_space, UNW_CACHE_GLOBAL);
	return lu;
}

void libunwind_free(struct libunwind *lu)
{
	if (lu && lu->address_space)
		unw_destroy_addr_space(lu->address_space);
	free(lu);
}

/* libunwind 1.6 takes the CFI of pointer authentication for that of SPARC's register windows. */
static bool signs_return_address(const struct object *object, struct code_range function)
{
	struct bytes code = elf_file_bytes_at(object->file, function.start);

	code.size = MIN(code.size, function.end - function.start);
	return arm64_signs_return_address(code);
}

bool libunwind_covers(const struct walk *walk, uint64_t elf_addr)
{
	struct object *object = walk->mapping->object;
	struct code_range range;

	/* libunwind is built for one CPU, and on arm64 it misreads the vDSO's signal frame. */
	if (walk->arch->machine != HOST_MACHINE || walk->sp_is_inexact ||
	    (walk->arch->link != NO_REGISTER &&
	     mapping_code_is(walk->mapping, walk->pc, walk->arch->signal_return)))
		return false;

	return object_is_readable(object) && object_fdes(object)->table.size &&
	       fde_index_find(object_fdes(object), object->file, elf_addr, &range) &&
	       (walk->arch->machine != EM_AARCH64 || !signs_return_address(object, range));
}

static bool start_cursor(struct libunwind *lu, struct walk *walk)
{
	if (!lu->address_space)
		return false;
	if (lu->space_serial != walk->space->serial)
		unw_flush_cache(lu->address_space, 0, 0);
	lu->space_serial = walk->space->serial;
	lu->walk = walk;
	lu->first_regs = walk->regs;
	lu->first_addr = walk_address(walk);
	return !unw_init_remote(&lu->cursor, lu->address_space, lu);
}

bool libunwind_step(struct libunwind *lu, struct walk *walk, bool restart)
{
	const struct arch *arch = walk->arch;
	unw_word_t pc, sp, fp;

	walk->end = STACK_BAD_FRAME; /* unless a failed read knows better */
	if ((restart || lu->must_restart) && !start_cursor(lu, walk))
		return false;

	int result = unw_step(&lu->cursor);

	/* In code with CFI, 0 means that the return address is undefined. */
	if (!result && walk->end == STACK_BAD_FRAME)
		return walk_stop(walk, STACK_COMPLETE);
	if (result <= 0 || unw_get_reg(&lu->cursor, UNW_REG_IP, &pc) ||
	    unw_get_reg(&lu->cursor, UNW_REG_SP, &sp))
		return false;
	bool has_fp = !unw_get_reg(&lu->cursor, arch->fp, &fp);

	/*
	 * In an epilogue, fp's slot is below the stack copy, but fp has been restored from it
	 * already.
	 */
	lu->must_restart = !has_fp && walk->interrupted;
	walk->regs.known &= (uint64_t)lu->must_restart << arch->fp;
	if (has_fp)
		registers_set(&walk->regs, arch->fp, fp);
	walk_enter_caller(walk, pc, sp);
	walk->interrupted = unw_is_signal_frame(&lu->cursor) > 0;
	return true;
}
