#include "lib/probe/semaphore.h"

#include "lib/base/text.h"
#include "lib/process/procfs.h"

#include <fcntl.h>

struct repair {
	struct record_sink sink;
	const semaphore_sites *sites;
	const struct semaphore_site *first; /* of those that share the semaphore */
	int memory;
	uint64_t semaphore_addr; /* in the last mapping of the semaphore's page of the file */
	uint16_t breakpoints;
};

bool semaphores_concern(const semaphore_sites *sites, const char *path)
{
	vec_for(site, sites)
		if (!strcmp(site->file_name, path_base(path)))
			return true;
	return false;
}

static struct error *inspect_mapping(struct record_sink *sink, const struct record *record)
{
	struct repair *r = CONTAINER_OF(sink, struct repair, sink);
	const struct record_mmap *m = &record->mmap;
	uint8_t byte;

	if (m->inode != r->first->inode ||
	    strcmp(path_base(m->path.data), r->first->file_name) != 0)
		return NULL;
	if (r->first->semaphore_offset - m->file_offset < m->size)
		r->semaphore_addr =
			m->executable ? 0 : m->start + r->first->semaphore_offset - m->file_offset;
	vec_for(site, r->sites) {
		uint64_t into = site->file_offset - m->file_offset;

		if (site->inode == m->inode &&
		    site->semaphore_offset == r->first->semaphore_offset && into < m->size)
			r->breakpoints +=
				pread(r->memory, &byte, 1, (off_t)(m->start + into)) == 1 &&
				byte != site->first_byte;
	}
	return NULL;
}

bool semaphores_repair(const semaphore_sites *sites, uint32_t pid)
{
	SCOPED(drop_memory) char *path = xasprintf("/proc/%u/mem", pid);
	/* Opened first: if the process execs after this, the descriptor reaches nothing. */
	SCOPED(drop_fd) int memory = open(path, O_RDWR | O_CLOEXEC);
	bool was_off = false;

	vec_for(site, sites) {
		struct repair r = {
			.sink = { inspect_mapping }, .sites = sites, .first = site, .memory = memory
		};
		uint16_t count;

		error_free(procfs_describe_mappings(pid, &r.sink));
		if (r.semaphore_addr &&
		    pread(memory, &count, sizeof(count), (off_t)r.semaphore_addr) ==
			    sizeof(count) &&
		    count < r.breakpoints)
			was_off |= pwrite(memory, &r.breakpoints, sizeof(count),
					  (off_t)r.semaphore_addr) > 0 &&
				   !count;
	}
	return was_off;
}
