#include "sdt/side.h"

#include "lib/base/buffer.h"
#include "lib/base/map.h"

#include <ctype.h>

enum {
	DESCRIPTION_SIZE = 112,
	FIELD_SIZE = 80,
	MAPPING_SIZE = 34,
	POINTER_SIZE = 16,
	LONGEST_NAME = 200,
	MAX_EVENTS = 1 << 16,
	MAX_ITEMS = 1024,    /* fields of an event, or names of an enum */
	MAX_READS = 1 << 22, /* for a whole file, whose events may all share the longest lists */
};

/* libside's enum side_type_label. */
enum {
	TYPE_BOOL = 1,
	TYPE_U8 = 2,
	TYPE_S8 = 7,
	TYPE_BYTE = 12,
	TYPE_POINTER = 13,
	TYPE_FLOAT32 = 15,
	TYPE_FLOAT64 = 16,
	TYPE_UTF8 = 18,
	TYPE_ENUM = 27,
};

struct side_reader {
	int fd;
	VEC(GElf_Phdr) segments;
	struct map relocated; /* the pointer that the loader puts at an ELF address */
	size_t reads;
	bool has_failed; /* for the current event */
};

static size_t read_at(struct side_reader *r, uint64_t addr, void *out, size_t size)
{
	vec_for(segment, &r->segments) {
		uint64_t into = addr - segment->p_vaddr;

		if (addr && into < segment->p_filesz && r->reads++ < MAX_READS) {
			ssize_t got = pread(r->fd, out, MIN(size, segment->p_filesz - into),
					    (off_t)(segment->p_offset + into));

			return MAX(got, 0);
		}
	}
	return 0;
}

static uint64_t number_at(struct side_reader *r, uint64_t addr, size_t size)
{
	uint64_t number = 0;

	r->has_failed |= read_at(r, addr, &number, size) != size;
	return number;
}

static uint64_t pointer_at(struct side_reader *r, uint64_t addr)
{
	return map_get(&r->relocated, addr) ?: number_at(r, addr, sizeof(uint64_t));
}

static char *text_at(struct side_reader *r, uint64_t pointer_addr)
{
	char text[LONGEST_NAME];
	size_t size = read_at(r, pointer_at(r, pointer_addr), text, sizeof(text));

	r->has_failed |= !memchr(text, 0, size);
	return xstrndup(text, size);
}

/* An event's names go into a kernel filter, between quotes. */
static char *name_at(struct side_reader *r, uint64_t pointer_addr)
{
	char *name = text_at(r, pointer_addr);

	r->has_failed |= !*name;
	for (const char *s = name; *s; s++)
		r->has_failed |= iscntrl((unsigned char)*s) || *s == '"';
	return name;
}

/* An array is a pointer and a 32-bit length. */
static size_t length_at(struct side_reader *r, uint64_t array_addr)
{
	size_t length = number_at(r, array_addr + POINTER_SIZE, 4);

	r->has_failed |= length > MAX_ITEMS;
	return length;
}

/* A type is a 16-bit label, 20 bytes of attributes, and then its size and its byte order. */
static void read_basic_type(struct side_reader *r, uint64_t addr, struct side_field *out)
{
	uint64_t label = number_at(r, addr, 2), size = number_at(r, addr + 22, 2);
	bool is_float = label == TYPE_FLOAT32 || label == TYPE_FLOAT64;
	uint64_t order_at = is_float ? 24 : label == TYPE_BOOL ? 26 : 27;

	if (label == TYPE_UTF8 || label == TYPE_BYTE) {
		out->kind = label == TYPE_UTF8 ? SIDE_STRING : SIDE_UNSIGNED;
		out->size = label == TYPE_UTF8 ? sizeof(uint64_t) : 1;
		return;
	}
	if (!label || (label > TYPE_POINTER && !is_float) || number_at(r, addr + order_at, 1) ||
	    !size || size > sizeof(uint64_t) || (size & (size - 1)) || (is_float && size < 4))
		return;
	out->size = size;
	out->kind = is_float		    ? SIDE_FLOAT
		    : label == TYPE_POINTER ? SIDE_POINTER
		    : label >= TYPE_S8	    ? SIDE_SIGNED
					    : SIDE_UNSIGNED;
	if (label == TYPE_BOOL) {
		out->is_boolean = true;
		vec_push(&out->names, (struct value_name){ 0, 0, xstrdup("false") });
		vec_push(&out->names, (struct value_name){ INT64_MIN, INT64_MAX, xstrdup("true") });
	}
}

static void read_type(struct side_reader *r, uint64_t addr, struct side_field *out)
{
	if (number_at(r, addr, 2) != TYPE_ENUM) {
		read_basic_type(r, addr, out);
		return;
	}
	read_basic_type(r, pointer_at(r, addr + 2 + POINTER_SIZE), out);

	uint64_t array = pointer_at(r, addr + 2), mapping = pointer_at(r, array);

	for (size_t left = length_at(r, array); left && !r->has_failed;
	     left--, mapping += MAPPING_SIZE)
		if (number_at(r, mapping + 16 + POINTER_SIZE, 1) == 1) /* its text is UTF-8 */
			vec_push(&out->names,
				 (struct value_name){ (int64_t)number_at(r, mapping, 8),
						      (int64_t)number_at(r, mapping + 8, 8),
						      text_at(r, mapping + 16) });
}

static struct side_event *read_event(struct side_reader *r, uint64_t addr)
{
	uint64_t state = pointer_at(r, addr + 8), field = pointer_at(r, addr + 56);
	struct side_event event = { .provider = name_at(r, addr + SIDE_DESCRIPTION_PROVIDER),
				    .name = name_at(r, addr + SIDE_DESCRIPTION_NAME),
				    .description_addr = addr,
				    .counter_addr = state + 12,
				    .is_variadic = number_at(r, addr + 96, 8) & 1 };

	/* The description and the state each have a version. */
	r->has_failed |= number_at(r, addr, 4) < DESCRIPTION_SIZE || number_at(r, addr + 4, 4) ||
			 number_at(r, state, 4) || state % 8 ||
			 pointer_at(r, state + SIDE_STATE_DESCRIPTION) != addr;
	for (size_t left = length_at(r, addr + 56); left && !r->has_failed;
	     left--, field += FIELD_SIZE) {
		vec_push(&event.fields, (struct side_field){ .name = name_at(r, field) });
		read_type(r, field + POINTER_SIZE, &vec_last(&event.fields));
	}
	return xcopy(&event, sizeof(event));
}

static void read_relocations(struct side_reader *r, Elf *elf)
{
	GElf_Shdr header;
	GElf_Rela relocation;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
		    !(header.sh_flags & SHF_ALLOC))
			continue;

		Elf_Data *data = elf_getdata(section, NULL),
			 *symbols = elf_getdata(elf_getscn(elf, header.sh_link), NULL);

		for (int i = 0; data && gelf_getrela(data, i, &relocation); i++) {
			GElf_Sym symbol = { 0 };

			if (symbols)
				gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol);
			if (symbol.st_value + relocation.r_addend)
				map_put(&r->relocated, relocation.r_offset,
					symbol.st_value + relocation.r_addend);
		}
	}
}

size_t side_events_read(Elf *elf, int fd, const GElf_Shdr *section, side_events *out)
{
	struct side_reader r = { .fd = fd };
	size_t count = section->sh_size / sizeof(uint64_t), before = out->count;
	GElf_Phdr segment;

	if (gelf_getclass(elf) != ELFCLASS64 || count > MAX_EVENTS)
		return 1;
	for (int i = 0; i < MAX_ITEMS && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			vec_push(&r.segments, segment);
	read_relocations(&r, elf);

	size_t empty = 0;

	for (size_t i = 0; i < count; i++) {
		r.has_failed = false;

		uint64_t addr = pointer_at(&r, section->sh_addr + i * sizeof(uint64_t));
		struct side_event *event = addr ? read_event(&r, addr) : NULL;

		empty += !addr && !r.has_failed;
		if (event && !r.has_failed)
			vec_push(out, event);
		else
			side_event_free(event);
	}
	vec_release(&r.segments);
	map_release(&r.relocated);
	return count - empty - (out->count - before);
}

void side_event_free(struct side_event *event)
{
	if (!event)
		return;
	vec_for(field, &event->fields) {
		vec_for(name, &field->names)
			free(name->text);
		vec_release(&field->names);
		free(field->name);
	}
	vec_release(&event->fields);
	free(event->provider);
	free(event->name);
	free(event);
}

char *side_event_describe(const struct side_event *event)
{
	SCOPED(buffer_release) struct buffer text = { 0 };

	buffer_add_text(&text, "libside");
	vec_for(field, &event->fields) {
		buffer_printf(&text, " %s:", field->name);
		if (field->kind == SIDE_UNREADABLE || field->kind == SIDE_STRING)
			buffer_add_text(&text, field->kind ? "str" : "unreadable");
		else if (field->names.count)
			buffer_add_text(&text, field->is_boolean ? "bool" : "enum");
		else
			buffer_printf(&text, "%c%d", "?usxf"[field->kind], 8 * field -> size);
	}
	return xstrdup(buffer_text(&text));
}
