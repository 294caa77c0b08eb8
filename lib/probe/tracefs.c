#include "lib/probe/tracefs.h"

#include "lib/base/io.h"
#include "lib/base/units.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/random.h>
#include <sys/vfs.h>

enum {
	TOKEN_DIGITS = 12,
	REMOVAL_TRIES = 50
};

static int mount_unattached(void)
{
	SCOPED(drop_fd) int context = fsopen("tracefs", FSOPEN_CLOEXEC);

	if (context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -1;
	return fsmount(context, FSMOUNT_CLOEXEC, 0);
}

static int open_root(void)
{
	static const char *const mount_points[] = { "/sys/kernel/tracing",
						    "/sys/kernel/debug/tracing" };
	struct statfs system;

	for (size_t i = 0; i < ARRAY_SIZE(mount_points); i++) {
		SCOPED(drop_fd) int fd = open(mount_points[i], O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		if (fd >= 0 && !fstatfs(fd, &system) && system.f_type == TRACEFS_MAGIC)
			return MOVE_FD(fd);
	}
	return mount_unattached();
}

static struct error *cannot_use(const char *what, int errnum)
{
	struct error *err = error_from_errno(errnum, "cannot %s", what);

	if (errnum != EPERM && errnum != EACCES && errnum != EROFS)
		return error_advise(
			err,
			"probes and tracepoints need Linux 5.4 or later with CONFIG_UPROBE_EVENTS");
	if (geteuid())
		return error_advise(
			err, "probes and tracepoints need root (CAP_SYS_ADMIN), so use sudo");
	return error_advise(
		err,
		"probes and tracepoints need CAP_SYS_ADMIN, which a container gets from --cap-add SYS_ADMIN");
}

struct error *tracefs_open(struct tracefs *fs)
{
	if (fs->is_open)
		return NULL;
	*fs = (struct tracefs){ .root = open_root(), .probes_fd = -1 };
	fs->is_open = fs->root >= 0;
	return fs->is_open ? NULL : cannot_use("open tracefs", errno);
}

static bool read_file(const struct tracefs *fs, const char *path, struct buffer *out)
{
	SCOPED(drop_fd) int fd = openat(fs->root, path, O_RDONLY | O_CLOEXEC);

	return fd >= 0 && io_read_fd(fd, out);
}

/* Never with O_TRUNC, which deletes everyone's probes. */
static int open_probes(const struct tracefs *fs, const char *file)
{
	return openat(fs->root, file, O_WRONLY | O_APPEND | O_CLOEXEC);
}

static struct flock lock_of(uint64_t token)
{
	return (struct flock){ .l_type = F_WRLCK, .l_start = (off_t)token, .l_len = 1 };
}

/* Whether the text starts with one of our groups, prof_PID_TOKEN, and then `follower`. */
static bool parse_group(const char *text, char follower, uint64_t *token)
{
	if (strncmp(text, "prof_", strlen("prof_")) != 0)
		return false;
	text += strlen("prof_");

	size_t digits = strspn(text, "0123456789");

	if (!digits || text[digits] != '_')
		return false;
	text += digits + 1;
	*token = strtoull(text, NULL, 16);
	return strspn(text, "0123456789abcdef") == TOKEN_DIGITS && text[TOKEN_DIGITS] == follower;
}

static bool remove_probe(int fd, const char *group_and_name)
{
	SCOPED(drop_memory) char *line = xasprintf("-:%s\n", group_and_name);

	return io_write(fd, bytes_of(line));
}

static void remove_leftovers(struct tracefs *fs, const char *file, int locks_fd)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	SCOPED(drop_fd) int fd = open_probes(fs, file);
	uint64_t token;

	if (fd < 0 || !read_file(fs, file, &text))
		return;
	for (char *rest = buffer_text(&text), *line; (line = strsep(&rest, "\n"));) {
		char *name = strchr(line, ':');

		if (!name || !parse_group(++name, '/', &token))
			continue;

		struct flock lock = lock_of(token);

		if (!fcntl(locks_fd, F_OFD_GETLK, &lock) && lock.l_type == F_UNLCK)
			remove_probe(fd, strsep(&name, " "));
	}
}

void tracefs_remove_leftovers(struct tracefs *fs)
{
	SCOPED(drop_fd) int fd = open_probes(fs, "uprobe_events");

	remove_leftovers(fs, "uprobe_events", fd);
	remove_leftovers(fs, "kprobe_events", fd);
}

static struct error *claim_group(struct tracefs *fs)
{
	SCOPED(drop_fd) int fd = open_probes(fs, "uprobe_events");
	uint64_t token = clock_now_ns();

	if (fd < 0)
		return cannot_use("create probes", errno);
	if (getrandom(&token, sizeof(token), GRND_NONBLOCK) < 0)
		token = clock_now_ns();
	token %= UINT64_C(1) << 4 * TOKEN_DIGITS;

	struct flock lock = lock_of(token);

	if (fcntl(fd, F_OFD_SETLK, &lock))
		return error_from_errno(errno,
					"cannot lock a group name in tracefs's uprobe_events");
	snprintf(fs->group, sizeof(fs->group), "prof_%d_%0*" PRIx64, getpid(), TOKEN_DIGITS, token);
	fs->probes_fd = MOVE_FD(fd);
	return NULL;
}

struct error *tracefs_define(struct tracefs *fs, const char *name, const struct probe_site *site)
{
	SCOPED(buffer_release) struct buffer line = { 0 };

	if (fs->probes_fd < 0)
		TRY(claim_group(fs));
	buffer_printf(&line, "%c:%s/%s /proc/self/fd/%d:0x%" PRIx64, site->at_return ? 'r' : 'p',
		      fs->group, name, site->fd, site->offset);
	if (site->semaphore_offset)
		buffer_printf(&line, "(0x%" PRIx64 ")", site->semaphore_offset);
	buffer_printf(&line, "%s\n", site->fields);
	if (!io_write(fs->probes_fd, buffer_bytes(&line)) && errno != EEXIST)
		return error_advise(error_from_errno(errno, "the kernel refuses the probe"),
				    "try it with fewer or simpler arguments");
	if (!string_vec_contains(&fs->defined, name))
		vec_push(&fs->defined, xstrdup(name));
	return NULL;
}

struct error *tracefs_define_kprobe(struct tracefs *fs, const char *name, const char *function,
				    bool at_return, const char *fields)
{
	SCOPED(drop_fd) int fd = open_probes(fs, "kprobe_events");

	if (fd < 0 && errno == ENOENT)
		return error_new(
			ERROR_FAILED,
			"%s cannot be probed, as this kernel lacks CONFIG_KPROBE_EVENTS; use a tracepoint from 'prof list tracepoint'",
			function);
	if (fd < 0)
		return cannot_use("create probes", errno);
	if (fs->probes_fd < 0)
		TRY(claim_group(fs));

	/* A kretprobe misses the calls beyond this many at a time, and sleeping ones add up. */
	SCOPED(drop_memory)
	char *line = xasprintf("%s:%s/%s %s%s\n", at_return ? "r4096" : "p", fs->group, name,
			       function, fields);

	if (!io_write(fd, bytes_of(line)))
		return error_advise(
			error_from_errno(errno, "the kernel refuses a probe on %s", function),
			"choose a function from 'prof list func PATTERN@kernel' that may be traced, and keys that it does not reserve");
	vec_push(&fs->defined_kprobes, xstrdup(name));
	return NULL;
}

static void remove_own(const struct tracefs *fs, int fd, string_vec *names)
{
	vec_for(name, names) {
		SCOPED(drop_memory) char *full = xasprintf("%s/%s", fs->group, *name);

		/* The event of a child that is just exiting may hold it a moment longer. */
		for (int i = 0; i < REMOVAL_TRIES && !remove_probe(fd, full) && errno == EBUSY; i++)
			usleep(20000);
	}
	string_vec_release(names);
}

void tracefs_release(struct tracefs *fs)
{
	if (!fs->is_open)
		return;

	SCOPED(drop_fd)
	int kprobes_fd = fs->defined_kprobes.count ? open_probes(fs, "kprobe_events") : -1;

	remove_own(fs, fs->probes_fd, &fs->defined);
	remove_own(fs, kprobes_fd, &fs->defined_kprobes);
	drop_fd(&fs->probes_fd);
	close(fs->root);
	*fs = (struct tracefs){ 0 };
}

static int compare_strings(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

struct error *tracefs_list(const struct tracefs *fs, string_vec *names)
{
	SCOPED(buffer_release) struct buffer text = { 0 };
	uint64_t token;

	if (!read_file(fs, "available_events", &text))
		return cannot_use("list the tracepoints", errno);
	for (char *rest = buffer_text(&text), *line; (line = strsep(&rest, "\n"));)
		if (strchr(line, ':') && !parse_group(line, ':', &token))
			vec_push(names, xstrdup(line));
	vec_sort(names, compare_strings);
	return NULL;
}

bool tracefs_read_profile(const struct tracefs *fs, struct buffer *out)
{
	return read_file(fs, "uprobe_profile", out);
}

struct error *tracefs_read_format(const struct tracefs *fs, const char *system, const char *name,
				  struct buffer *out)
{
	SCOPED(drop_memory) char *path = xasprintf("events/%s/%s/format", system, name);

	return read_file(fs, path, out) ? NULL : cannot_use("read an event's format", errno);
}
