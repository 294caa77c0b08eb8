/*
 * Finds the thread labels of <prof/labels.h>. An ELF note declares each, and its offset is found by
 * searching the TLS initialisation image for its magic number and key.
 */
#include "lib/bpf/variable.h"
#include "lib/include/prof/labels.h"
#include "lib/label/provider.h"

static bool take_declaration(struct bytes body, struct label_provider *out)
{
	struct cursor c = cursor_of(body);

	*out = (struct label_provider){ .kind = PROVIDER_OWN, .own_type = cursor_u32(&c) };
	out->key = cursor_bytes(&c, PROF_NAME_ROOM);
	out->key.size = strnlen(out->key.data, out->key.size);
	out->enum_names = cursor_bytes(&c, c.left);
	out->label_var.reader = out->own_type == PROF_TYPE_MAP ? READ_OWN_MAP : READ_BYTES;
	out->label_var.size = out->own_type == PROF_TYPE_STR ? sizeof(struct prof_text_var)
							     : offsetof(struct prof_var, key);
	return !c.overrun && out->own_type >= PROF_TYPE_INT && out->own_type <= PROF_TYPE_MAP;
}

static bool find_in_image(struct bytes image, struct bytes key, uint64_t *offset)
{
	for (*offset = 0; *offset + sizeof(struct prof_var) <= image.size;
	     *offset += sizeof(uint32_t)) {
		const char *here = (const char *)image.data + *offset,
			   *its_key = here + offsetof(struct prof_var, key);

		if (load_u64(here) == PROF_VAR_MAGIC &&
		    bytes_equal(key, (struct bytes){ its_key, strnlen(its_key, PROF_NAME_ROOM) }))
			return true;
	}
	return false;
}

void providers_find_own(const struct provider_search *search)
{
	const struct elf_file *file = search->object->file;
	const GElf_Phdr *segment = elf_file_segment(file, PT_TLS);
	struct bytes image = elf_file_bytes_at(file, segment->p_vaddr);
	struct elf_notes notes = elf_notes_of(file);
	struct label_provider provider;
	struct elf_note note;
	uint64_t offset;

	image.size = MIN(image.size, segment->p_filesz);
	while (elf_notes_next(&notes, &note)) {
		if (note.type != PROF_NOTE_VARIABLE ||
		    !bytes_equal(note.owner, bytes_of(PROF_NOTE_OWNER)))
			continue;
		/*
		 * A label that is never set may be dropped by the linker, or lack a TLS relocation.
		 */
		if (take_declaration(note.body, &provider) &&
		    find_in_image(image, provider.key, &offset) &&
		    tls_locate(file, NULL, offset, &provider.label_var.at))
			vec_push(search->out, provider);
	}
}
