/*
 * The file stays after the run, since the target may outlive prof and go on starting programs. It
 * is in the temporary folder, since those may run as another user, who cannot enter prof's cache.
 */
#include "lib/analysis/heap/install.h"

#include "lib/base/intern.h"
#include "lib/base/io.h"
#include "lib/base/output.h"
#include "lib/bpf/image.h"

#include <sys/statvfs.h>

EMBED_BPF_IMAGE(heap_library, HEAP_LIBRARY);

static struct error *make_folder(const char *folder)
{
	struct statvfs fs;
	struct stat st;

	if ((mkdir(folder, 0755) && errno != EEXIST) || lstat(folder, &st))
		return error_from_errno(errno, "cannot create '%s'", folder);
	if (!S_ISDIR(st.st_mode) || st.st_uid != geteuid() || (st.st_mode & (S_IWGRP | S_IWOTH)))
		return error_new(ERROR_FAILED, "another user can change '%s'", folder);
	if (!statvfs(folder, &fs) && (fs.f_flag & ST_NOEXEC))
		return error_new(ERROR_FAILED, "'%s' is mounted noexec", folder);
	if (*folder != '/' || strpbrk(folder, " :"))
		return error_new(ERROR_FAILED, "LD_PRELOAD cannot name a file in '%s'", folder);
	return chmod(folder, 0755) ? error_from_errno(errno, "cannot use '%s'", folder) : NULL;
}

static struct error *write_library(const char *path, struct bytes image)
{
	SCOPED(buffer_release) struct buffer present = { 0 };
	SCOPED(output_release) struct output output = { 0 };

	if (io_read_file(path, &present) && bytes_equal(buffer_bytes(&present), image))
		return NULL;
	TRY(output_open(&output, path, 0644));
	if (!io_write(output.fd, image) || fchmod(output.fd, 0644))
		return error_from_errno(errno, "cannot write '%s'", path);
	return output_publish(&output, false);
}

struct error *heap_library_install(char **path)
{
	const char *temporary = getenv("TMPDIR");
	struct bytes image = BPF_IMAGE(heap_library);
	SCOPED(drop_memory)
	char *folder =
		xasprintf("%s/prof-%u", temporary && *temporary ? temporary : "/tmp", geteuid());

	*path = xasprintf("%s/" HEAP_LIBRARY_PREFIX "-%08x.so", folder, hash_bytes(image));

	struct error *err = make_folder(folder) ?: write_library(*path, image);

	return err ? error_advise(err, "--heap keeps a library there; set TMPDIR to another folder")
		   : NULL;
}
