/*
 * libdw looks for a split unit only at the path in its skeleton's DW_AT_dwo_name, and before
 * elfutils 0.191 it cannot read .dwp packages. So the unit's sections are written to a memfd, and
 * libdw is given a small synthetic skeleton that names the memfd. This also keeps libdw from
 * opening an arbitrary path, such as a FIFO, named by an untrusted binary.
 */
#include "lib/object/split_dwarf.h"

#include "lib/base/text.h"
#include "lib/object/compressed.h"
#include "lib/object/image.h"

#include <inttypes.h>
#include <sys/mman.h>

/* The sections that a unit needs. */
enum {
	INFO,
	ABBREV,
	STR_OFFSETS,
	RNGLISTS,
	STR,
	SECTION_COUNT
};

static const char *const section_names[SECTION_COUNT] = {
	".debug_info.dwo",     ".debug_abbrev.dwo", ".debug_str_offsets.dwo",
	".debug_rnglists.dwo", ".debug_str.dwo",
};

enum {
	STR_OFFSETS_HEADER_SIZE = 8, /* in DWARF 5 */
	MAX_STRINGS_SIZE = 1 << 30,
};

static uint64_t unit_id(Dwarf_Die *skeleton)
{
	uint64_t id = 0;

	dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	return id;
}

static struct elf_file *open_first(const string_vec *paths, const string_vec *other_roots)
{
	struct elf_file *file;

	/* Try containers and --symfs first: the host may have another build at the same path. */
	for (size_t i = 0; other_roots && i < other_roots->count; i++) {
		vec_for(path, paths) {
			SCOPED(drop_memory)
			char *inside = xasprintf("%s/%s", other_roots->items[i], *path);

			if ((file = elf_file_open(inside)))
				return file;
		}
	}
	vec_for(path, paths)
		if ((file = elf_file_open(*path)))
			return file;
	return NULL;
}

struct elf_file *dwp_file_find(const struct split_search *search)
{
	SCOPED(string_vec_release) string_vec paths = { 0 };
	const char *debug = search->debug_path;

	vec_push(&paths, xasprintf("%s.dwp", search->path));
	if (debug)
		vec_push(&paths, xasprintf("%s.dwp", debug));
	if (debug && text_ends_with(debug, ".debug"))
		vec_push(&paths,
			 xasprintf("%.*s.dwp", (int)(strlen(debug) - strlen(".debug")), debug));
	return open_first(&paths, search->other_roots);
}

struct elf_file *dwo_file_find(const struct split_search *search, Dwarf_Die *skeleton)
{
	SCOPED(string_vec_release) string_vec paths = { 0 };
	Dwarf_Attribute attribute;
	const char *name =
		dwarf_formstring(dwarf_attr(skeleton, DW_AT_dwo_name, &attribute)
					 ?: dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &attribute));
	const char *folder = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute));
	int beside = (int)(path_base(search->path) - search->path);

	if (!name)
		return NULL;
	if (*name == '/' || folder)
		vec_push(&paths, xasprintf("%s/%s", *name == '/' ? "" : folder, name));
	vec_push(&paths, xasprintf("%.*s%s", beside, search->path, name));
	vec_push(&paths, xasprintf("%.*s%s", beside, search->path, path_base(name)));
	return open_first(&paths, search->other_roots);
}

char *dwo_cached_name(Dwarf_Die *skeleton)
{
	return xasprintf("%016" PRIx64 ".dwo", unit_id(skeleton));
}

static uint32_t u32_at(struct bytes table, uint64_t index)
{
	struct cursor c = cursor_of(table);

	cursor_take(&c, index, sizeof(uint32_t));
	return cursor_u32(&c);
}

/* Maps a DW_SECT_ column of .debug_cu_index to an index in section_names[], or -1. */
static int section_of_column(uint32_t column, uint16_t index_version)
{
	switch (column) {
	case DW_SECT_INFO:
		return INFO;
	case DW_SECT_ABBREV:
		return ABBREV;
	case DW_SECT_STR_OFFSETS:
		return STR_OFFSETS;
	case DW_SECT_RNGLISTS: /* in the GNU version 2 index this number means .debug_macro */
		return index_version >= 5 ? RNGLISTS : -1;
	default:
		return -1;
	}
}

/* Narrows a package's sections to one unit's parts, by the hash table in .debug_cu_index. */
static bool narrow_to_unit(struct bytes index, uint64_t id, struct bytes *sections)
{
	struct cursor c = cursor_of(index);
	uint16_t version = cursor_u32(&c) & UINT16_MAX;
	uint64_t columns = cursor_u32(&c), units = cursor_u32(&c), slots = cursor_u32(&c), row = 0;
	const uint64_t *ids = cursor_take(&c, slots, sizeof(uint64_t));
	struct bytes rows = cursor_bytes(&c, slots * sizeof(uint32_t));
	struct bytes table = cursor_bytes(&c, c.left); /* column kinds, offsets, and sizes */

	if (c.overrun || columns > table.size / sizeof(uint32_t) / (1 + 2 * units))
		return false;
	for (uint64_t tries = 0, slot = id; tries < slots; tries++, slot += id >> 32 | 1) {
		slot &= slots - 1;
		if (load_u64((const char *)ids + slot * sizeof(*ids)) == id)
			row = u32_at(rows, slot);
		if (row || !u32_at(rows, slot))
			break;
	}
	if (!row || row > units)
		return false;
	for (uint64_t i = 0; i < columns; i++) {
		int section = section_of_column(u32_at(table, i), version);

		if (section < 0)
			continue;
		c = cursor_of(sections[section]);
		cursor_take(&c, u32_at(table, row * columns + i), 1);
		sections[section] = cursor_bytes(&c, u32_at(table, (units + row) * columns + i));
		if (c.overrun)
			return false;
	}
	return true;
}

/* Gets the sections of unit `id`; false if a .dwp lacks it. libdw checks a .dwo's ID later. */
static bool find_sections(struct elf_file *file, uint64_t id, struct bytes *sections)
{
	struct bytes index = elf_file_debug_section(file, ".debug_cu_index");

	for (int i = 0; i < SECTION_COUNT; i++)
		sections[i] = elf_file_debug_section(file, section_names[i]);
	return !index.size || narrow_to_unit(index, id, sections);
}

bool dwp_has_unit(struct elf_file *package, Dwarf_Die *skeleton)
{
	struct bytes sections[SECTION_COUNT];

	return find_sections(package, unit_id(skeleton), sections);
}

/*
 * Copies only this unit's strings and rewrites their offsets. All units of a package share one
 * .debug_str.dwo, which is too large to copy for each unit.
 */
static void copy_strings(struct bytes *sections, Dwarf_Half version, struct buffer *offsets,
			 struct buffer *strings)
{
	struct cursor c = cursor_of(sections[STR_OFFSETS]);
	struct bytes header = cursor_bytes(&c, version >= 5 ? STR_OFFSETS_HEADER_SIZE : 0);

	buffer_add(offsets, header.data, header.size);
	while (cursor_more(&c) && strings->size < MAX_STRINGS_SIZE) {
		struct cursor string = cursor_of(sections[STR]);

		cursor_take(&string, cursor_u32(&c), 1);
		buffer_add_uint(offsets, strings->size, sizeof(uint32_t));
		buffer_add_text(strings, cursor_string(&string));
		buffer_add_byte(strings, 0);
	}
	sections[STR_OFFSETS] = buffer_bytes(offsets);
	sections[STR] = buffer_bytes(strings);
}

/* A memfd with a .dwo file that holds just the skeleton's unit, or -1. */
static int extract_unit(struct elf_file *split, Dwarf_Die *skeleton, Dwarf_Half version)
{
	SCOPED(buffer_release) struct buffer offsets = { 0 }, strings = { 0 }, image = { 0 };
	struct image_section sections[SECTION_COUNT];
	struct bytes contents[SECTION_COUNT];

	if (!find_sections(split, unit_id(skeleton), contents))
		return -1;
	if (elf_file_debug_section(split, ".debug_cu_index").size)
		copy_strings(contents, version, &offsets, &strings);
	for (int i = 0; i < SECTION_COUNT; i++)
		sections[i] = (struct image_section){ section_names[i], contents[i] };
	elf_image_write(&image, sections, SECTION_COUNT);

	SCOPED(drop_fd) int fd = memfd_create("dwo", MFD_CLOEXEC);

	return fd >= 0 && io_write(fd, buffer_bytes(&image)) ? MOVE_FD(fd) : -1;
}

static void add_attribute(struct buffer *abbrev, struct buffer *die, int name, int form,
			  struct bytes value)
{
	buffer_add_varint(abbrev, name);
	buffer_add_varint(abbrev, form);
	buffer_add(die, value.data, value.size);
}

static void copy_offset(struct buffer *abbrev, struct buffer *die, Dwarf_Die *from, int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset;

	if (!dwarf_formudata(dwarf_attr(from, name, &attribute), &offset))
		add_attribute(abbrev, die, name, DW_FORM_sec_offset,
			      (struct bytes){ &offset, sizeof(uint32_t) });
}

/* Writes a skeleton unit with the base attributes of `skeleton`, and `fd` as its .dwo file. */
static void write_skeleton(struct buffer *info, struct buffer *abbrev, Dwarf_Die *skeleton, int fd)
{
	SCOPED(drop_memory) char *path = xasprintf("/proc/self/fd/%d", fd);
	SCOPED(buffer_release) struct buffer unit = { 0 };
	Dwarf_Addr low_pc = 0;
	uint8_t address_size;
	Dwarf_Half version;
	uint64_t id;

	dwarf_cu_info(skeleton->cu, &version, NULL, NULL, NULL, &id, &address_size, NULL);
	dwarf_lowpc(skeleton, &low_pc);
	buffer_add_uint(&unit, version, 2);
	if (version >= 5) {
		buffer_add_byte(&unit, DW_UT_skeleton);
		buffer_add_byte(&unit, address_size);
		buffer_add_uint(&unit, 0, 4); /* the offset of the abbreviations */
		buffer_add_uint(&unit, id, 8);
	} else {
		buffer_add_uint(&unit, 0, 4);
		buffer_add_byte(&unit, address_size);
	}
	buffer_add_varint(&unit, 1);
	buffer_add_varint(abbrev, 1);
	buffer_add_varint(abbrev, version >= 5 ? DW_TAG_skeleton_unit : DW_TAG_compile_unit);
	buffer_add_byte(abbrev, DW_CHILDREN_no);
	add_attribute(abbrev, &unit, version >= 5 ? DW_AT_dwo_name : DW_AT_GNU_dwo_name,
		      DW_FORM_string, (struct bytes){ path, strlen(path) + 1 });
	if (version < 5)
		add_attribute(abbrev, &unit, DW_AT_GNU_dwo_id, DW_FORM_data8,
			      (struct bytes){ &id, sizeof(id) });
	add_attribute(abbrev, &unit, DW_AT_low_pc, DW_FORM_addr,
		      (struct bytes){ &low_pc, MIN(address_size, sizeof(low_pc)) });
	copy_offset(abbrev, &unit, skeleton, DW_AT_addr_base);
	copy_offset(abbrev, &unit, skeleton, DW_AT_GNU_addr_base);
	copy_offset(abbrev, &unit, skeleton, DW_AT_GNU_ranges_base);
	buffer_add_uint(abbrev, 0, 3); /* ends the attributes, and then the table */
	buffer_add_uint(info, unit.size, 4);
	buffer_add(info, unit.data, unit.size);
}

/* Points a placeholder section of `file` at the data of `program`, to avoid a copy per unit. */
static void borrow_section(struct elf_file *file, struct elf_file *program, const char *name)
{
	struct bytes contents = elf_file_debug_section(program, name);
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(elf_file_section(file, name, &header), NULL);

	if (data) {
		data->d_buf = (void *)contents.data;
		data->d_size = contents.size;
	}
}

static struct elf_file *make_skeleton_file(struct elf_file *program, Dwarf_Die *skeleton, int fd)
{
	SCOPED(buffer_release) struct buffer info = { 0 }, abbrev = { 0 }, image = { 0 };

	write_skeleton(&info, &abbrev, skeleton, fd);

	const struct image_section sections[] = {
		{ ".debug_info", buffer_bytes(&info) },
		{ ".debug_abbrev", buffer_bytes(&abbrev) },
		{ ".debug_addr", { "", 1 } },
		{ ".debug_ranges", { "", 1 } },
	};

	elf_image_write(&image, sections, ARRAY_SIZE(sections));

	struct elf_file *file = elf_file_from_buffer(&image);

	if (file) {
		borrow_section(file, program, ".debug_addr");
		borrow_section(file, program, ".debug_ranges");
	}
	return file;
}

struct split_unit *split_unit_open(struct elf_file *split, struct elf_file *program,
				   Dwarf_Die *skeleton)
{
	Dwarf_Half version;

	if (!split || dwarf_cu_info(skeleton->cu, &version, NULL, NULL, NULL, NULL, NULL, NULL))
		return NULL;

	SCOPED(drop_fd) int fd = extract_unit(split, skeleton, version);

	if (fd < 0)
		return NULL;

	struct split_unit *unit = xcalloc(1, sizeof(*unit));
	Dwarf_CU *first;

	unit->skeleton_file = make_skeleton_file(program, skeleton, fd);
	unit->skeleton_dwarf = elf_file_open_dwarf(unit->skeleton_file);
	if (!dwarf_get_units(unit->skeleton_dwarf, NULL, &first, NULL, NULL, NULL, &unit->die) &&
	    unit->die.addr)
		return unit;
	split_unit_free(unit);
	return NULL;
}

void split_unit_free(struct split_unit *unit)
{
	if (!unit)
		return;
	dwarf_end(unit->skeleton_dwarf);
	elf_file_free(unit->skeleton_file);
	free(unit);
}
