#include "lib/object/elf.h"

#include "lib/base/text.h"

#include <signal.h>
#include <sys/mman.h>

/* Reading a mapped file that has been truncated raises SIGBUS. Map a zero page there instead. */
static void on_bus_error(int number, siginfo_t *info, void *context UNUSED)
{
	uintptr_t page_size = getpagesize();
	char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_size;

	if (info->si_code != BUS_ADRERR ||
	    mmap(page, page_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
		    MAP_FAILED) {
		signal(number, SIG_DFL);
		raise(number);
	}
}

static void prepare_once(void)
{
	static bool prepared;

	if (prepared)
		return;
	prepared = true;
	elf_version(EV_CURRENT);
	sigaction(SIGBUS,
		  &(struct sigaction){ .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO },
		  NULL);
}

static struct bytes image_slice(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	struct cursor c = cursor_of(file->image);

	cursor_take(&c, offset, 1);
	return cursor_bytes(&c, MIN(size, c.left));
}

bool elf_note_take(struct cursor *c, size_t alignment, struct elf_note *out)
{
	uint32_t owner_size = cursor_u32(c), body_size = cursor_u32(c);

	out->type = cursor_u32(c);
	out->owner = cursor_bytes(c, owner_size);
	out->owner.size = strnlen(out->owner.data, out->owner.size);
	cursor_take(c, -(12 + (size_t)owner_size) % alignment, 1);
	out->body = cursor_bytes(c, body_size);
	cursor_take(c, MIN(-(size_t)body_size % alignment, c->left), 1);
	return !c->overrun;
}

bool elf_notes_next(struct elf_notes *notes, struct elf_note *out)
{
	const struct elf_file *file = notes->file;

	while (!notes->segment ||
	       !elf_note_take(&notes->cursor, notes->segment->p_align == 8 ? 8 : 4, out)) {
		if (notes->next_segment == file->segments.count)
			return false;

		const GElf_Phdr *segment = &file->segments.items[notes->next_segment++];

		notes->segment = segment->p_type == PT_NOTE ? segment : NULL;
		notes->cursor = cursor_of(image_slice(file, segment->p_offset, segment->p_filesz));
	}
	out->body_addr = notes->segment->p_vaddr - notes->segment->p_offset +
			 ((const char *)out->body.data - (const char *)file->image.data);
	return true;
}

static bool is_build_id(const struct elf_note *note)
{
	return note->type == NT_GNU_BUILD_ID && bytes_equal(note->owner, bytes_of("GNU"));
}

static struct bytes find_build_id(const struct elf_file *file)
{
	struct elf_notes notes = elf_notes_of(file);
	struct elf_note note;

	/* Try the section first: a debug file's segments have the stripped file's offsets. */
	struct cursor c = cursor_of(elf_file_section_bytes(file, ".note.gnu.build-id"));

	if (elf_note_take(&c, 4, &note) && is_build_id(&note))
		return note.body;
	while (elf_notes_next(&notes, &note))
		if (is_build_id(&note))
			return note.body;
	return (struct bytes){ "", 0 };
}

/* Takes ownership of `elf`. */
static struct elf_file *elf_file_new(Elf *elf)
{
	SCOPED(drop_elf_file) struct elf_file *file = xcalloc(1, sizeof(*file));
	size_t count;

	file->fd = -1;
	file->elf = elf;
	if (!elf || !gelf_getehdr(elf, &file->header) ||
	    file->header.e_ident[EI_DATA] != ELFDATA2LSB || elf_getphdrnum(elf, &count))
		return NULL;
	file->image.data = elf_rawfile(elf, &file->image.size);
	if (!file->image.data)
		return NULL;
	for (size_t i = 0; i < count; i++)
		if (!gelf_getphdr(elf, (int)i, vec_add(&file->segments)))
			return NULL;

	memcpy(file->first_bytes, file->image.data, sizeof(file->first_bytes));

	struct bytes id = find_build_id(file);

	file->build_id_in_image = id.data;
	file->build_id = (struct bytes){ xcopy(id.data, id.size), id.size };
	return MOVE(file);
}

struct elf_file *elf_file_open(const char *path)
{
	struct stat st;
	SCOPED(drop_fd) int fd = io_open_regular(path, &st);

	if (fd < 0)
		return NULL;
	prepare_once();

	struct elf_file *file = elf_file_new(elf_begin(fd, ELF_C_READ_MMAP, NULL));

	if (!file) {
		errno = ENOEXEC;
		return NULL;
	}
	elf_cntl(file->elf, ELF_C_FDDONE);
	file->stat = st;
	file->path = xstrdup(path);
	if (!file->build_id.size)
		file->fd = MOVE_FD(fd);
	return file;
}

struct elf_file *elf_file_from_memory(struct bytes image)
{
	prepare_once();
	return elf_file_new(elf_memory((char *)image.data, image.size));
}

struct elf_file *elf_file_from_buffer(struct buffer *image)
{
	struct elf_file *file = elf_file_from_memory(buffer_bytes(image));

	if (file) {
		vec_push(&file->owned, image->data);
		*image = (struct buffer){ 0 };
	}
	return file;
}

void elf_file_free(struct elf_file *file)
{
	if (!file)
		return;
	elf_end(file->elf);
	drop_fd(&file->fd);
	vec_for(memory, &file->owned)
		free(*memory);
	vec_release(&file->owned);
	vec_release(&file->segments);
	free((void *)file->build_id.data);
	free(file->path);
	free(file);
}

bool elf_file_is_unmodified(const struct elf_file *file, int fd)
{
	struct stat now;

	return !fstat(fd, &now) && now.st_size == file->stat.st_size &&
	       stat_mtime_ns(&now) == stat_mtime_ns(&file->stat);
}

bool elf_file_is_intact(const struct elf_file *file)
{
	if (file->fd >= 0)
		return elf_file_is_unmodified(file, file->fd);
	/* Compare the ELF header too: strip keeps the build ID but moves the section headers. */
	return !memcmp(file->build_id_in_image, file->build_id.data, file->build_id.size) &&
	       !memcmp(file->image.data, file->first_bytes, sizeof(file->first_bytes));
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(file->elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
		    !strcmp(elf_strptr(file->elf, names, header->sh_name) ?: "", name))
			return section;
	return NULL;
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
	GElf_Shdr header;

	return file && (elf_file_section(file, ".debug_info", &header) ||
			elf_file_section(file, ".zdebug_info", &header));
}

struct bytes elf_file_section_bytes(const struct elf_file *file, const char *name)
{
	GElf_Shdr header;

	if (!elf_file_section(file, name, &header))
		return (struct bytes){ "", 0 };
	return image_slice(file, header.sh_offset, header.sh_size);
}

const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type)
{
	vec_for(segment, &file->segments)
		if (segment->p_type == type)
			return segment;
	return NULL;
}

uint64_t elf_file_code_start(const struct elf_file *file)
{
	uint64_t start = UINT64_MAX;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR))
			start = MIN(start, header.sh_addr);
	/* At least 2: in .debug_ranges, where 0 ends a list, discarded code gets the address 1. */
	return start == UINT64_MAX ? 2 : MAX(start, 2);
}

struct bytes elf_file_bytes_at(const struct elf_file *file, uint64_t elf_addr)
{
	vec_for(segment, &file->segments) {
		uint64_t into = elf_addr - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && into < segment->p_filesz)
			return image_slice(file, segment->p_offset + into,
					   segment->p_filesz - into);
	}
	return (struct bytes){ "", 0 };
}

bool elf_file_code_address(const struct elf_file *file, uint64_t file_offset, uint64_t *elf_addr)
{
	/*
	 * Mappings start on a page boundary, and lld lets segments share a page, so one offset can
	 * match several segments. Try the executable segments first.
	 */
	for (int any = 0; any < 2; any++) {
		vec_for(segment, &file->segments) {
			uint64_t first =
				segment->p_offset - segment->p_offset % MAX(segment->p_align, 4096);

			if (segment->p_type != PT_LOAD || (!any && !(segment->p_flags & PF_X)))
				continue;
			if (file_offset >= first &&
			    file_offset < segment->p_offset + segment->p_filesz) {
				*elf_addr = segment->p_vaddr - segment->p_offset + file_offset;
				return true;
			}
		}
	}
	return false;
}

/* Finds the next dynamic entry with that tag from `*position`, which starts at 0. */
static bool dynamic_next(const struct elf_file *file, int64_t tag, size_t *position,
			 uint64_t *value)
{
	const GElf_Phdr *segment = elf_file_segment(file, PT_DYNAMIC);
	size_t word = file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;

	if (!segment)
		return false;

	struct cursor c = cursor_of(image_slice(file, segment->p_offset, segment->p_filesz));

	cursor_take(&c, *position, 2 * word);
	for (int64_t found; (found = cursor_int(&c, word)) != DT_NULL;) {
		*value = cursor_uint(&c, word);
		++*position;
		if (found == tag)
			return !c.overrun;
	}
	return false;
}

uint64_t elf_file_dynamic_value(const struct elf_file *file, int64_t tag)
{
	size_t position = 0;
	uint64_t value;

	return dynamic_next(file, tag, &position, &value) ? value : 0;
}

void elf_file_dynamic_strings(const struct elf_file *file, int64_t tag, string_vec *out)
{
	uint64_t strings = elf_file_dynamic_value(file, DT_STRTAB), offset;

	for (size_t position = 0; dynamic_next(file, tag, &position, &offset);) {
		struct cursor c = cursor_of(elf_file_bytes_at(file, strings + offset));

		vec_push(out, xstrdup(cursor_string(&c)));
	}
}

bool elf_file_is_program(const struct elf_file *file)
{
	SCOPED(string_vec_release) string_vec names = { 0 };

	if (file->header.e_type == ET_EXEC || elf_file_segment(file, PT_INTERP) ||
	    (elf_file_dynamic_value(file, DT_FLAGS_1) & DF_1_PIE))
		return true;
	/* Ordinary libraries may have an entry point too. Dynamic loaders need no library. */
	elf_file_dynamic_strings(file, DT_NEEDED, &names);
	if (names.count)
		return false;
	elf_file_dynamic_strings(file, DT_SONAME, &names);
	return !names.count || text_starts_with(names.items[0], "ld-") ||
	       text_starts_with(names.items[0], "libc.");
}
