#include "lib/object/compressed.h"

#include <lzma.h>
#include <zstd.h>

enum {
	COMPRESSED_WITH_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older headers lack */
	CHUNK_SIZE = 1 << 16,
	MAX_XZ_SIZE = 256 << 20,
	MAX_RATIO = 1000, /* real debug info never compresses better than this */
};

static bool expand_xz(struct bytes packed, struct buffer *out)
{
	lzma_stream stream = { .next_in = packed.data, .avail_in = packed.size };
	lzma_ret result = lzma_stream_decoder(&stream, MAX_XZ_SIZE, 0);

	while (result == LZMA_OK && out->size < MAX_XZ_SIZE) {
		stream.next_out = buffer_reserve(out, CHUNK_SIZE);
		stream.avail_out = CHUNK_SIZE;
		result = lzma_code(&stream, LZMA_FINISH);
		out->size += CHUNK_SIZE - stream.avail_out;
	}
	lzma_end(&stream);
	return result == LZMA_STREAM_END;
}

struct elf_file *elf_file_open_embedded(const struct elf_file *file)
{
	struct bytes packed = elf_file_section_bytes(file, ".gnu_debugdata");
	SCOPED(buffer_release) struct buffer image = { 0 };

	if (!packed.size || !expand_xz(packed, &image))
		return NULL;
	return elf_file_from_buffer(&image);
}

/* Grows the output incrementally, because ch_size in the compression header is untrusted. */
static bool expand_zstd(struct bytes packed, uint64_t size, struct buffer *out)
{
	ZSTD_inBuffer in = { packed.data, packed.size, 0 };
	ZSTD_DStream *stream = ZSTD_createDStream();
	bool is_progressing = stream && size / MAX_RATIO <= packed.size;

	while (is_progressing && out->size < size) {
		ZSTD_outBuffer part = { buffer_reserve(out, CHUNK_SIZE), CHUNK_SIZE, 0 };
		size_t before = in.pos;

		is_progressing = !ZSTD_isError(ZSTD_decompressStream(stream, &part, &in)) &&
				 (part.pos || in.pos > before);
		out->size += part.pos;
	}
	ZSTD_freeDStream(stream);
	return out->size == size;
}

static void expand_section(struct elf_file *file, Elf_Scn *section)
{
	SCOPED(buffer_release) struct buffer expanded = { 0 };
	GElf_Chdr compression;
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header) || !gelf_getchdr(section, &compression) ||
	    compression.ch_type != COMPRESSED_WITH_ZSTD)
		return;

	Elf_Data *data = elf_getdata(section, NULL);
	struct cursor c = cursor_of((struct bytes){ data->d_buf, data->d_size });

	cursor_take(&c, 1, gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT));
	header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
	if (!expand_zstd(cursor_bytes(&c, c.left), compression.ch_size, &expanded) ||
	    !gelf_update_shdr(section, &header))
		return;
	data->d_buf = expanded.data;
	data->d_size = expanded.size;
	data->d_type = ELF_T_BYTE;
	vec_push(&file->owned, MOVE(expanded.data));
}

Dwarf *elf_file_open_dwarf(struct elf_file *file)
{
	if (!file)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		expand_section(file, section);
	return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}

Elf_Data *elf_file_debug_data(struct elf_file *file, const char *name)
{
	SCOPED(drop_memory) char *gnu_name = xasprintf(".z%s", name + 1);
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(file, name, &header);

	/*
	 * expand_section() decompresses zstd, elf_compress() zlib, and elf_compress_gnu() the old
	 * .zdebug sections. Each ignores the other formats.
	 */
	if (section) {
		expand_section(file, section);
		elf_compress(section, 0, 0);
	} else if ((section = elf_file_section(file, gnu_name, &header))) {
		elf_compress_gnu(section, 0, 0);
	}
	if (!gelf_getshdr(section, &header) || (header.sh_flags & SHF_COMPRESSED))
		return NULL;
	return elf_getdata(section, NULL);
}

struct bytes elf_file_debug_section(struct elf_file *file, const char *name)
{
	const Elf_Data *data = elf_file_debug_data(file, name);

	return data && data->d_buf ? (struct bytes){ data->d_buf, data->d_size } : bytes_of("");
}
