#include "lib/process/embedded_image.h"

#include "lib/base/text.h"
#include "lib/process/memory.h"
#include "lib/process/procfs.h"

enum {
	MAX_SEGMENTS = 64,
	MAX_IMAGE_SIZE = 256 << 20,
	MAX_TOTAL_SIZE = 1 << 30,
	EARLIER_MAPPINGS = 4, /* how many preceding mappings are searched for the ELF header */
};

/* The ELF header and program headers of an image, as read from the process's memory. */
struct image {
	uint32_t pid;
	uint64_t bias;
	Elf64_Ehdr header;
	Elf64_Phdr segments[MAX_SEGMENTS];
	uint64_t loaded_size; /* the highest file offset that a PT_LOAD segment covers */
};

static bool read_headers(struct image *image, uint64_t header_addr)
{
	const Elf64_Ehdr *header = &image->header;
	bool has_bias = false;

	if (!memory_read(image->pid, header_addr, &image->header, sizeof(*header)) ||
	    memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_phnum > MAX_SEGMENTS ||
	    !memory_read(image->pid, header_addr + header->e_phoff, image->segments,
			 header->e_phnum * sizeof(Elf64_Phdr)))
		return false;
	for (const Elf64_Phdr *s = image->segments; s < image->segments + header->e_phnum; s++) {
		if (s->p_type != PT_LOAD)
			continue;
		if (s->p_offset > MAX_IMAGE_SIZE || s->p_filesz > MAX_IMAGE_SIZE - s->p_offset)
			return false;
		if (!s->p_offset && s->p_filesz >= sizeof(*header)) {
			image->bias = header_addr - s->p_vaddr;
			has_bias = true;
		}
		image->loaded_size = MAX(image->loaded_size, s->p_offset + s->p_filesz);
	}
	return has_bias;
}

static bool find_code(const struct image *image, uint64_t runtime_addr, struct mapping *out)
{
	for (const Elf64_Phdr *s = image->segments; s < image->segments + image->header.e_phnum;
	     s++) {
		*out = (struct mapping){ .start = s->p_vaddr + image->bias,
					 .end = s->p_vaddr + image->bias + s->p_filesz,
					 .bias = image->bias };
		if (s->p_type == PT_LOAD && (s->p_flags & PF_X) && runtime_addr >= out->start &&
		    runtime_addr < out->end)
			return true;
	}
	return false;
}

/*
 * Reads the whole ELF file, with its symbols and debug info, from the archive that `first` maps.
 * The file is taken to end with its section header table.
 */
static bool read_from_archive(const struct image *image, const struct record_mmap *first,
			      struct buffer *out)
{
	const Elf64_Ehdr *header = &image->header;
	uint64_t size = header->e_shoff + (uint64_t)header->e_shnum * header->e_shentsize;
	SCOPED(drop_memory)
	char *path = xasprintf("/proc/%u/root%s", image->pid, (const char *)first->path.data);
	struct stat st;
	SCOPED(drop_fd) int fd = first->inode ? io_open_regular(path, &st) : -1;

	if (fd < 0 || st.st_ino != first->inode || size < image->loaded_size ||
	    size > MAX_IMAGE_SIZE ||
	    pread(fd, buffer_reserve(out, size), size, (off_t)first->file_offset) != (ssize_t)size)
		return false;
	out->size = size;
	return true;
}

/* Restores ELF addresses in the dynamic section, which glibc's loader relocates in place. */
static void undo_relocation(const struct image *image, const Elf64_Phdr *dynamic,
			    struct buffer *file)
{
	for (uint64_t at = dynamic->p_offset;
	     at < file->size && file->size - at >= sizeof(Elf64_Dyn) &&
	     at - dynamic->p_offset < dynamic->p_filesz;
	     at += sizeof(Elf64_Dyn)) {
		Elf64_Dyn entry;

		memcpy(&entry, file->data + at, sizeof(entry));
		if (entry.d_tag == DT_DEBUG)
			entry.d_un.d_ptr = 0;
		else if (entry.d_un.d_ptr >= image->bias && entry.d_tag != DT_FLAGS_1)
			entry.d_un.d_ptr -= image->bias;
		memcpy(file->data + at, &entry, sizeof(entry));
	}
}

/* Rebuilds the file from its segments. Writable data is not needed, and may hold secrets. */
static bool read_from_memory(const struct image *image, struct buffer *out)
{
	Elf64_Ehdr header = image->header;

	memset(buffer_reserve(out, image->loaded_size), 0, image->loaded_size);
	out->size = image->loaded_size;
	for (const Elf64_Phdr *s = image->segments; s < image->segments + header.e_phnum; s++) {
		bool is_wanted = s->p_type == PT_DYNAMIC ||
				 (s->p_type == PT_LOAD && (s->p_flags & (PF_W | PF_X)) != PF_W);

		if (!is_wanted)
			continue;
		if (s->p_offset > out->size || s->p_filesz > out->size - s->p_offset ||
		    !memory_read(image->pid, s->p_vaddr + image->bias, out->data + s->p_offset,
				 s->p_filesz))
			return false;
		if (s->p_type == PT_DYNAMIC)
			undo_relocation(image, s, out);
	}
	header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
	memcpy(out->data, &header, sizeof(header));
	return true;
}

static struct object *open_image(struct object_store *objects, const struct image *image,
				 const struct record_mmap *first)
{
	SCOPED(buffer_release) struct buffer contents = { 0 };

	if (objects->image_bytes > MAX_TOTAL_SIZE)
		return NULL;
	if (read_from_archive(image, first, &contents))
		return object_store_add_image(objects, first->path.data, &contents);
	return read_from_memory(image, &contents)
		       ? object_store_add_image(objects, "[elf-in-memory]", &contents)
		       : NULL;
}

bool embedded_image_find(struct object_store *objects, uint32_t pid, uint64_t runtime_addr,
			 struct mapping *out)
{
	SCOPED(procfs_maps_release) struct procfs_maps maps = { 0 };

	procfs_read_maps(pid, &maps);

	size_t rank =
		sorted_rank(maps.all.items, maps.all.count, sizeof(*maps.all.items), runtime_addr);

	for (size_t back = 1; back <= MIN(rank, 1 + EARLIER_MAPPINGS); back++) {
		const struct record_mmap *first = &maps.all.items[rank - back];
		struct image image = { .pid = pid };

		/* Skip device mappings, because reading them can have side effects. */
		if (text_starts_with(first->path.data, "/dev/") ||
		    !read_headers(&image, first->start) || !find_code(&image, runtime_addr, out))
			continue;
		out->object = open_image(objects, &image, first);
		return out->object;
	}
	return false;
}
