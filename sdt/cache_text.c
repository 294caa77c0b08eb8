/* The cache as text: a line for each file and each site, with tabs between the fields. */
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "sdt/cache.h"

#include <ctype.h>
#include <inttypes.h>
#include <zlib.h>

enum {
	/* Version 1 has the same lines, but its scans left out libside's events. */
	CACHE_VERSION = 2,
	MAX_FIELDS = 9
};

static const char heading[] = "prof marker cache, version ";

static void add_field(struct buffer *out, const char *text)
{
	buffer_add_byte(out, '\t');
	for (const uint8_t *s = (const uint8_t *)text; *s; s++) {
		if (*s < ' ' || *s == 0x7f || *s == '\\')
			buffer_printf(out, "\\x%02x", *s);
		else
			buffer_add_byte(out, *s);
	}
}

static void add_file(struct buffer *out, const struct sdt_file *file)
{
	const struct file_stamp *stamp = &file->stamp;

	buffer_add_text(out, "file");
	add_field(out, file->path);
	buffer_printf(out,
		      "\t%s\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\n",
		      file->build_id ?: "-", stamp->device, stamp->inode, stamp->size,
		      stamp->mtime_ns, stamp->ctime_ns);
	vec_for(site, &file->sites) {
		buffer_add_text(out, "site");
		add_field(out, site->provider);
		add_field(out, site->name);
		buffer_printf(out, "\t0x%" PRIx64 "\t0x%" PRIx64, site->elf_addr,
			      site->semaphore_addr);
		add_field(out, site->arguments);
		buffer_add_byte(out, '\n');
	}
}

void sdt_cache_format(struct buffer *out, const struct sdt_cache *cache)
{
	buffer_printf(out, "%s%d\n", heading, CACHE_VERSION);
	/* Files with markers come first, for people who read the cache. */
	for (int with_sites = 1; with_sites >= 0; with_sites--)
		vec_for(file, &cache->files)
			if (!!file->sites.count == with_sites)
				add_file(out, file);
	buffer_printf(out, "end\t0x%08lx\n", crc32_z(0, out->data, out->size));
}

static char *unescaped(const char *text)
{
	char *copy = xstrdup(text), *out = copy;

	for (; *text; text++) {
		if (*text == '\\' && text[1] == 'x' && isxdigit((unsigned char)text[2]) &&
		    isxdigit((unsigned char)text[3])) {
			*out++ = (char)strtoul((char[]){ text[2], text[3], 0 }, NULL, 16);
			text += 3;
		} else {
			*out++ = *text;
		}
	}
	*out = 0;
	return copy;
}

static bool parse_file(struct sdt_cache *cache, char *const *fields)
{
	struct file_stamp stamp;

	if (*fields[1] != '/' || !parse_uint(fields[3], &stamp.device) ||
	    !parse_uint(fields[4], &stamp.inode) || !parse_uint(fields[5], &stamp.size) ||
	    !parse_uint(fields[6], &stamp.mtime_ns) || !parse_uint(fields[7], &stamp.ctime_ns))
		return false;
	vec_push(&cache->files,
		 (struct sdt_file){ .path = unescaped(fields[1]),
				    .stamp = stamp,
				    .build_id =
					    strcmp(fields[2], "-") ? xstrdup(fields[2]) : NULL });
	return true;
}

static bool parse_site(struct sdt_file *file, char *const *fields)
{
	struct sdt_site site = { 0 };

	if (!parse_uint(fields[3], &site.elf_addr) || !parse_uint(fields[4], &site.semaphore_addr))
		return false;
	site.provider = unescaped(fields[1]);
	site.name = unescaped(fields[2]);
	site.arguments = unescaped(fields[5]);
	vec_push(&file->sites, site);
	return true;
}

static bool parse_line(struct sdt_cache *cache, char *line, size_t first_file)
{
	char *fields[MAX_FIELDS];
	size_t count = 0;

	while (line && count < MAX_FIELDS)
		fields[count++] = strsep(&line, "\t");
	if (count == 8 && !strcmp(fields[0], "file"))
		return parse_file(cache, fields);
	return count == 6 && !strcmp(fields[0], "site") && cache->files.count > first_file &&
	       parse_site(&vec_last(&cache->files), fields);
}

void sdt_cache_parse(struct sdt_cache *cache, struct bytes text)
{
	SCOPED(drop_memory) char *copy = xstrndup(text.data, text.size);
	size_t first_file = cache->files.count;
	char *rest = copy, *line = strsep(&rest, "\n");
	uint64_t version = 0, checksum;
	bool is_valid = text_starts_with(line, heading) &&
			parse_uint(line + strlen(heading), &version),
	     ended = false;

	if (version > CACHE_VERSION) {
		cache->is_newer = true;
		return;
	}
	while ((line = strsep(&rest, "\n")) && (*line || rest)) {
		ended = text_starts_with(line, "end\t");
		if (ended)
			is_valid &= parse_uint(line + 4, &checksum) &&
				    checksum == crc32_z(0, text.data, line - copy);
		else
			is_valid &= parse_line(cache, line, first_file);
	}
	if (is_valid && ended && version == CACHE_VERSION)
		return;
	/* The cache is corrupt or old. Keep the paths, but clear the stamps so each file is reread.
	 */
	cache->is_damaged |= !is_valid || !ended;
	for (size_t i = first_file; i < cache->files.count; i++)
		cache->files.items[i].stamp = (struct file_stamp){ 0 };
}
