/*
 * Works out from the files alone where the dynamic loader will send a call: through the PLT and the
 * GOT to a definition in some file, or through an IFUNC's resolver to an implementation.
 */
#include "lib/base/text.h"
#include "lib/object/relocation.h"
#include "lib/probe/func/image.h"

struct slot {
	const char *symbol; /* or NULL */
	uint64_t addend;
	bool is_resolver;
};

static const struct slot *slot_at(struct image *image, uint64_t elf_addr)
{
	struct relocation_walk walk = relocation_walk_of(image->object->file);
	GElf_Rela relocation;

	while (!image->has_slots && relocation_walk_next(&walk, &relocation)) {
		uint32_t type = GELF_R_TYPE(relocation.r_info);
		struct slot slot = { relocation_symbol(&walk, &relocation), relocation.r_addend,
				     type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE };

		if (!map_get(&image->slots, relocation.r_offset))
			map_put_pointer(&image->slots, relocation.r_offset,
					xcopy(&slot, sizeof(slot)));
	}
	image->has_slots = true;
	return map_get_pointer(&image->slots, elf_addr);
}

uint64_t image_pointer(struct image *image, uint64_t elf_addr)
{
	const struct slot *slot = slot_at(image, elf_addr);
	struct cursor c = cursor_of(elf_file_bytes_at(image->object->file, elf_addr));

	if (slot)
		return slot->symbol || slot->is_resolver ? 0 : slot->addend;
	return cursor_u64(&c);
}

const char *image_slot_symbol(struct image *image, uint64_t elf_addr)
{
	const struct slot *slot = slot_at(image, elf_addr);

	return slot && slot->symbol ? slot->symbol : "";
}

static void add_location(code_locations *locations, struct image *image, uint64_t elf_addr)
{
	vec_for(location, locations)
		if (location->image == image && location->elf_addr == elf_addr)
			return;
	vec_push(locations, (struct code_location){ image, elf_addr });
}

static bool is_vdso_symbol_name(const struct image *image, uint64_t elf_addr)
{
	struct cursor c = cursor_of(elf_file_bytes_at(image->object->file, elf_addr));
	const char *text = cursor_string(&c);

	return text_starts_with(text, "__vdso_") || text_starts_with(text, "__kernel_");
}

/* An IFUNC's resolver is assumed to return one of the functions whose addresses it takes. */
bool image_implementations(struct image *image, uint64_t resolver_addr, code_locations *out)
{
	struct object_function resolver, function;
	bool is_found = false;

	if (!object_find_function(image->object, resolver_addr, &resolver))
		return false;
	for (uint64_t addr = resolver_addr; addr < resolver.range.end;) {
		struct insn insn = image_insn(image, addr);
		uint64_t taken = insn.takes_address ? insn.reference
				 : insn.reference   ? image_pointer(image, insn.reference)
						    : 0;

		if (insn.flow == FLOW_UNKNOWN || is_vdso_symbol_name(image, taken))
			return false;
		if (taken && object_find_function(image->object, taken, &function) &&
		    function.range.start == taken) {
			add_location(out, image, taken);
			is_found = true;
		}
		addr = insn_end(&insn);
	}
	return is_found;
}

/* Any file that exports the name may be the one that the loader picks. */
static bool find_definitions(struct images *images, struct image *user, struct bytes wanted,
			     code_locations *out)
{
	vec_for(image, &images->all) {
		struct symbol_walk walk = symbol_walk_of((*image)->object->file);
		const char *name;
		GElf_Sym symbol;

		while (symbol_walk_next(&walk, &symbol, &name)) {
			int type = GELF_ST_TYPE(symbol.st_info);

			if (strncmp(name, wanted.data, wanted.size) != 0 || name[wanted.size] ||
			    (walk.header.sh_type != SHT_DYNSYM &&
			     (*image != user || type != STT_GNU_IFUNC)))
				continue;
			if (type == STT_FUNC)
				add_location(out, *image, symbol.st_value);
			else if (type != STT_GNU_IFUNC ||
				 !image_implementations(*image, symbol.st_value, out))
				return false;
		}
	}
	return out->count;
}

/* A function pointer outside the GOT is a variable, which the program may change. */
static bool is_in_got(const struct image *image, uint64_t elf_addr)
{
	GElf_Shdr got;

	return (elf_file_section(image->object->file, ".got", &got) &&
		elf_addr - got.sh_addr < got.sh_size) ||
	       (elf_file_section(image->object->file, ".got.plt", &got) &&
		elf_addr - got.sh_addr < got.sh_size);
}

static bool follow_slot(struct images *images, struct image *image, uint64_t elf_addr,
			code_locations *out)
{
	const struct slot *slot = slot_at(image, elf_addr);

	if (!is_in_got(image, elf_addr))
		return false;
	if (slot && slot->symbol)
		return find_definitions(images, image, bytes_of(slot->symbol), out);
	if (slot && slot->is_resolver)
		return image_implementations(image, slot->addend, out);
	add_location(out, image, image_pointer(image, elf_addr));
	return true;
}

bool images_follow(struct images *images, struct image *image, const struct insn *jump,
		   code_locations *out)
{
	struct object_function stub;

	if (jump->flow == FLOW_INDIRECT)
		return jump->reference && !jump->is_indexed &&
		       follow_slot(images, image, jump->reference, out);
	if (!object_is_plt(image->object, jump->target)) {
		add_location(out, image, jump->target);
		return true;
	}

	struct insn first = image_insn(image, jump->target);

	if (first.is_padding)
		first = image_insn(image, insn_end(&first));
	if (first.flow == FLOW_INDIRECT)
		return images_follow(images, image, &first, out);
	if (!object_find_function(image->object, jump->target, &stub) || !stub.name.size)
		return false;

	/* A stub is named TARGET@plt, but other symbols may lie in a PLT section too. */
	const char *name = stub.name.data, *at = memchr(name, '@', stub.name.size);

	return at && find_definitions(images, image, (struct bytes){ name, at - name }, out);
}
