/* The SDT markers that one ELF file declares in .note.stapsdt, and its libside events. */
#pragma once

#include "lib/base/cursor.h"
#include "lib/base/vec.h"
#include "sdt/side.h"

#include <sys/stat.h>

/* One instruction address at which a marker fires. A marker may have many sites. */
struct sdt_site {
	char *provider, *name;
	char *arguments; /* as the compiler wrote them */
	uint64_t elf_addr;
	uint64_t semaphore_addr; /* 0 if it has none */
	/* The uprobe offset and ref_ctr_offset. They are not cached, so they are never stale. */
	uint64_t file_offset, semaphore_offset;
	bool shares_page; /* several segments map the file page of the site, or of its semaphore */
	/* For a libside event, which has no instruction: its addresses are its description's. Not
	 * cached. */
	struct side_event *side;
};

/* Changes whenever a file is written or replaced. */
struct file_stamp {
	uint64_t device, inode, size, mtime_ns, ctime_ns;
};

/* Zeroed means empty. */
struct sdt_file {
	char *path;
	struct file_stamp stamp;
	char *build_id; /* in hex; NULL if there is none, or there are no sites */
	uint16_t machine;
	VEC(struct sdt_site) sites;
	size_t malformed; /* number of malformed notes that were skipped */
};

struct file_stamp file_stamp_of(const struct stat *st);

static inline bool file_stamp_equal(const struct file_stamp *a, const struct file_stamp *b)
{
	return !memcmp(a, b, sizeof(*a));
}

/*
 * Reads only headers, notes and libside's descriptions. Returns false if the file is not an ELF
 * executable or library, but sets `path` and `stamp` even then.
 */
bool sdt_file_read(struct sdt_file *file, int fd, const char *path);
void sdt_file_release(struct sdt_file *file);

/*
 * Decodes the body of one note, whose addresses take `word_size` bytes. `base_addr` is where
 * .stapsdt.base is now, or 0. On success the caller owns the site's strings.
 */
bool sdt_site_decode(struct bytes body, size_t word_size, uint64_t base_addr, struct sdt_site *out);
void sdt_site_release(struct sdt_site *site);
