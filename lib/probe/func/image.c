#include "lib/probe/func/image.h"

#include "lib/arch/host.h"
#include "lib/base/text.h"
#include "lib/object/compressed.h"

#include <dwarf.h>

void images_release(struct images *images)
{
	vec_for(slot, &images->all) {
		struct image *image = *slot;

		map_for(entry, &image->slots)
			free(entry->pointer);
		map_release(&image->slots);
		if (image->cfi)
			dwarf_cfi_end(image->cfi);
		elf_file_free(image->embedded);
		object_free(image->object);
		close(image->fd);
		free(image->found_as);
		free(image);
	}
	vec_release(&images->all);
	vec_for(file, &images->foreign)
		free(file->path);
	vec_release(&images->foreign);
}

/* Returns NULL with errno set on failure: ENOEXEC unless it is a 64-bit ELF file for this CPU. */
static struct image *add_image(struct images *images, const char *path, const char *open_path)
{
	struct stat st;
	SCOPED(drop_fd) int fd = io_open_regular(open_path ?: path, &st);

	if (fd < 0)
		return NULL;
	vec_for(known, &images->all)
		if ((*known)->object->file->stat.st_ino == st.st_ino &&
		    (*known)->object->file->stat.st_dev == st.st_dev)
			return *known;

	SCOPED(drop_memory) char *own_path = xasprintf("/proc/self/fd/%d", fd);
	SCOPED(drop_elf_file) struct elf_file *file = elf_file_open(own_path);

	errno = ENOEXEC;
	if (!file || !elf_abi_equal(elf_abi_of(file), elf_abi_host()))
		return NULL;

	struct image *image = xcalloc(1, sizeof(*image));

	image->owner = images;
	image->fd = MOVE_FD(fd);
	image->found_as = xstrdup(path);
	image->object = xcalloc(1, sizeof(*image->object));
	image->object->identity.path = (open_path ? NULL : realpath(path, NULL)) ?: xstrdup(path);
	image->object->serial = image->object->id = images->all.count + 1;
	image->object->notifier = &images->markers->notifier;
	image->object->file = MOVE(file);
	vec_push(&images->all, image);
	return image;
}

static void load_target(struct images *images)
{
	SCOPED(target_files_release) target_files files = { 0 };

	if (images->has_target)
		return;
	images->has_target = true;
	images->markers->list_target_files(images->markers->context, &files);
	vec_for(file, &files) {
		if (add_image(images, file->path, file->open_path))
			continue;

		struct elf_abi abi = elf_abi_of_path(file->open_path ?: file->path);

		if (!abi.machine || elf_abi_equal(abi, elf_abi_host()))
			continue;

		char *real = file->open_path ? NULL : realpath(file->path, NULL);

		vec_push(&images->foreign,
			 (struct foreign_file){ real ?: xstrdup(file->path), abi });
	}
	images->target_count = images->all.count;
}

/*
 * Names are matched against the target's own files before the file system is searched, since the
 * target may be in a container, or its file may have been replaced.
 */
static bool is_named(const struct image *image, const char *name)
{
	if (strchr(name, '/'))
		return !strcmp(name, image_path(image));
	return file_is_named(name, image_path(image)) || file_is_named(name, image->found_as);
}

/* Without this, a 32-bit target would silently get probes on the 64-bit file of the same name. */
static struct error *check_foreign(const struct images *images, const char *file,
				   const image_list *chosen)
{
	const struct foreign_file *found = NULL;

	vec_for(each, &images->foreign)
		if (!found &&
		    (!file || !strcmp(file, each->path) || file_is_named(file, each->path)))
			found = each;
	/* A library that a foreign program loads later is foreign too. */
	if (!found && !images->target_count && file && !strchr(file, '/'))
		found = images->foreign.items;
	if (!found || chosen->count)
		return NULL;
	return error_new(
		ERROR_FAILED,
		"'%s' is %s, in which prof cannot probe functions or watch variables by name; use its markers, or build it for this machine's 64-bit ABI",
		found->path, elf_abi_describe_foreign(found->abi));
}

struct error *images_choose(struct images *images, const char *file, image_list *out)
{
	SCOPED(string_vec_release) string_vec paths = { 0 };

	load_target(images);
	for (size_t i = 0; i < images->target_count; i++)
		if (!file || is_named(images->all.items[i], file))
			vec_push(out, images->all.items[i]);
	TRY(check_foreign(images, file, out));
	if (!file || out->count)
		return NULL;
	file_locate(file, &paths);

	const char *path = paths.items[0];
	struct image *image =
		add_image(images, path, text_starts_with(path, "/proc/") ? path : NULL);

	if (!image && errno == ENOENT && !strchr(path, '/'))
		return error_new(
			ERROR_FAILED,
			"neither the target nor the system has a program or library named '%s'; write its path after an @",
			path);
	if (!image)
		return error_advise(
			error_from_errno(errno, "cannot read '%s'", path),
			"after the @, name a 64-bit program or library for this machine");
	vec_push(out, image);
	return NULL;
}

bool image_symbols_next(struct image_symbols *s, GElf_Sym *symbol, const char **name)
{
	struct image *image = s->image;

	s->walk.file = s->walk.file ?: image->object->file;
	if (symbol_walk_next(&s->walk, symbol, name))
		return true;
	if (s->walk.file != image->object->file)
		return false;
	if (!object_debug_file(image->object) && !image->embedded)
		image->embedded = elf_file_open_embedded(image->object->file);
	s->walk = symbol_walk_of(object_debug_file(image->object) ?: image->embedded);
	return s->walk.file && symbol_walk_next(&s->walk, symbol, name);
}

bool image_file_offset(const struct image *image, uint64_t elf_addr, uint64_t *out)
{
	vec_for(segment, &image->object->file->segments) {
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
		    elf_addr - segment->p_vaddr < segment->p_filesz) {
			*out = elf_addr - segment->p_vaddr + segment->p_offset;
			return true;
		}
	}
	return false;
}

struct insn image_insn(struct image *image, uint64_t elf_addr)
{
	const struct elf_file *file = image->object->file;
	uint64_t offset;

	if (!image_file_offset(image, elf_addr, &offset))
		return (struct insn){ .addr = elf_addr };
	return insn_decode(file->header.e_machine, elf_file_bytes_at(file, elf_addr), elf_addr,
			   &image->history);
}

bool image_has_frame(struct image *image, uint64_t elf_addr)
{
	const struct go_table *go = object_go_table(image->object);
	SCOPED(drop_memory) Dwarf_Frame *frame = NULL;
	struct go_function function;
	Dwarf_Op *ops;
	size_t count;

	if (go_table_find(go, elf_addr, &function))
		return go_frame_size(go, &function, elf_addr) > 0;
	image->cfi = image->cfi ?: dwarf_getcfi_elf(image->object->file->elf);
	if (!image->cfi || dwarf_cfi_addrframe(image->cfi, elf_addr, &frame) ||
	    dwarf_frame_cfa(frame, &ops, &count) || count != 1 || ops->atom != DW_OP_bregx)
		return false;
	return ops->number != HOST_DWARF_SP || ops->number2 != HOST_CALL_FRAME_SIZE;
}
