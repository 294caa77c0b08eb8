#include "sdt/note.h"

#include "lib/base/io.h"

#include <gelf.h>

enum {
	NT_STAPSDT = 3,
	MAX_NOTE_SECTION_SIZE = 64 << 20
};

DEFINE_DROP(elf, Elf, elf_end)

struct sections {
	Elf_Scn *notes, *build_id;
	uint64_t base_addr;
	GElf_Shdr side;
};

struct file_stamp file_stamp_of(const struct stat *st)
{
	return (struct file_stamp){ st->st_dev, st->st_ino, st->st_size, stat_mtime_ns(st),
				    (uint64_t)st->st_ctim.tv_sec * 1000000000 +
					    st->st_ctim.tv_nsec };
}

void sdt_site_release(struct sdt_site *site)
{
	free(site->provider);
	free(site->name);
	free(site->arguments);
	side_event_free(site->side);
}

void sdt_file_release(struct sdt_file *file)
{
	vec_for(site, &file->sites)
		sdt_site_release(site);
	vec_release(&file->sites);
	free(file->path);
	free(file->build_id);
	*file = (struct sdt_file){ 0 };
}

bool sdt_site_decode(struct bytes body, size_t word_size, uint64_t base_addr, struct sdt_site *out)
{
	struct cursor c = cursor_of(body);
	uint64_t addr = cursor_uint(&c, word_size), noted_base = cursor_uint(&c, word_size),
		 semaphore = cursor_uint(&c, word_size);
	const char *provider = cursor_string(&c), *name = cursor_string(&c);
	const char *arguments = c.left ? cursor_string(&c) : "";
	/* Prelinking moves .stapsdt.base but not the notes. A linker may also discard the base. */
	uint64_t shift = base_addr && noted_base ? base_addr - noted_base : 0;

	if (c.overrun || !*provider || !*name)
		return false;
	*out = (struct sdt_site){
		.provider = xstrdup(provider),
		.name = xstrdup(name),
		.arguments = xstrdup(arguments),
		.elf_addr = addr ? addr + shift : 0,
		.semaphore_addr = semaphore ? semaphore + shift : 0,
	};
	return true;
}

static struct sections find_sections(Elf *elf)
{
	struct sections found = { 0 };
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return found;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = gelf_getshdr(section, &header)
					   ? elf_strptr(elf, names, header.sh_name)
					   : NULL;

		if (!name)
			continue;
		if (!strcmp(name, ".stapsdt.base"))
			found.base_addr = header.sh_addr;
		if (!strcmp(name, SIDE_SECTION) && header.sh_type != SHT_NOBITS)
			found.side = header;
		if (header.sh_type != SHT_NOTE || header.sh_size > MAX_NOTE_SECTION_SIZE)
			continue;
		if (!strcmp(name, ".note.stapsdt"))
			found.notes = section;
		else if (!strcmp(name, ".note.gnu.build-id"))
			found.build_id = section;
	}
	return found;
}

/* The file offset of an address in a PT_LOAD segment with any of `flags`, or 0 if there is none. */
static uint64_t file_offset_of(Elf *elf, uint64_t elf_addr, uint32_t flags)
{
	GElf_Phdr segment;

	for (int i = 0; elf_addr && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && (segment.p_flags & flags) &&
		    elf_addr - segment.p_vaddr < segment.p_filesz)
			return segment.p_offset + elf_addr - segment.p_vaddr;
	return 0;
}

/* Whether more than one segment with those flags maps the offset's page. */
static bool is_shared(Elf *elf, uint64_t file_offset, uint32_t flags)
{
	uint64_t size = getpagesize(), page = file_offset / size;
	GElf_Phdr segment;
	int count = 0;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && (segment.p_flags & flags) && segment.p_filesz)
			count += segment.p_offset / size <= page &&
				 page <= (segment.p_offset + segment.p_filesz - 1) / size;
	return count > 1;
}

static void add_site(struct sdt_file *file, Elf *elf, struct bytes body, uint64_t base_addr)
{
	struct sdt_site site;

	if (!sdt_site_decode(body, gelf_getclass(elf) == ELFCLASS64 ? 8 : 4, base_addr, &site)) {
		file->malformed++;
		return;
	}
	site.file_offset = file_offset_of(elf, site.elf_addr, PF_X);
	site.semaphore_offset = file_offset_of(elf, site.semaphore_addr, PF_W);
	site.shares_page = is_shared(elf, site.file_offset, PF_R | PF_X) ||
			   is_shared(elf, site.semaphore_offset, PF_W);
	vec_push(&file->sites, site);
}

static void read_sites(struct sdt_file *file, Elf *elf, const struct sections *sections)
{
	static const char owner[] = "stapsdt";
	Elf_Data *data = elf_getdata(sections->notes, NULL);
	size_t at = 0, name_at, body_at;
	GElf_Nhdr note;

	for (size_t next; data && (next = gelf_getnote(data, at, &note, &name_at, &body_at));
	     at = next) {
		const char *bytes = data->d_buf;

		if (note.n_type == NT_STAPSDT &&
		    bytes_equal((struct bytes){ bytes + name_at, note.n_namesz },
				(struct bytes){ owner, sizeof(owner) }))
			add_site(file, elf, (struct bytes){ bytes + body_at, note.n_descsz },
				 sections->base_addr);
	}
	file->malformed += !data || at < data->d_size;
}

static void read_side_events(struct sdt_file *file, Elf *elf, int fd, const GElf_Shdr *section)
{
	SCOPED(drop_vec) side_events events = { 0 };

	file->malformed += side_events_read(elf, fd, section, &events);
	vec_for(event, &events) {
		uint64_t counter_offset = file_offset_of(elf, (*event)->counter_addr, PF_W);

		vec_push(&file->sites,
			 (struct sdt_site){
				 .provider = xstrdup((*event)->provider),
				 .name = xstrdup((*event)->name),
				 .arguments = side_event_describe(*event),
				 .elf_addr = (*event)->description_addr,
				 .semaphore_addr = (*event)->counter_addr,
				 .file_offset =
					 counter_offset
						 ? file_offset_of(elf, (*event)->description_addr,
								  PF_R)
						 : 0,
				 .semaphore_offset = counter_offset,
				 .shares_page = is_shared(elf, counter_offset, PF_W),
				 .side = *event,
			 });
	}
}

static char *read_build_id(Elf_Scn *section)
{
	SCOPED(buffer_release) struct buffer hex = { 0 };
	Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
	size_t name_at, body_at;
	GElf_Nhdr note;

	if (!data || !gelf_getnote(data, 0, &note, &name_at, &body_at) || !note.n_descsz)
		return NULL;
	buffer_add_hex(&hex, (struct bytes){ (const char *)data->d_buf + body_at, note.n_descsz });
	return xstrdup(buffer_text(&hex));
}

bool sdt_file_read(struct sdt_file *file, int fd, const char *path)
{
	struct stat st = { 0 };
	GElf_Ehdr header;

	fstat(fd, &st);
	*file = (struct sdt_file){ .path = xstrdup(path), .stamp = file_stamp_of(&st) };
	elf_version(EV_CURRENT);

	SCOPED(drop_elf) Elf *elf = elf_begin(fd, ELF_C_READ, NULL);

	if (!elf || !gelf_getehdr(elf, &header) || header.e_ident[EI_DATA] != ELFDATA2LSB ||
	    (header.e_type != ET_EXEC && header.e_type != ET_DYN))
		return false;
	file->machine = header.e_machine;

	struct sections sections = find_sections(elf);

	if (sections.notes)
		read_sites(file, elf, &sections);
	if (sections.side.sh_size)
		read_side_events(file, elf, fd, &sections.side);
	if (file->sites.count)
		file->build_id = read_build_id(sections.build_id);
	return true;
}
