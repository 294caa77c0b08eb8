#include "cmd/export/destination.h"

#include <limits.h>
#include <signal.h>
#include <sys/stat.h>

/*
 * The temporary file or folder that the signal handler removes. `name` is empty if there is none.
 */
static struct {
	int parent_fd;
	int folder_fd; /* -1 for a file */
	char name[NAME_MAX + 1];
} unfinished;

static void remove_and_die(int number)
{
	if (unfinished.folder_fd < 0)
		unlinkat(unfinished.parent_fd, unfinished.name, 0);
	else
		folder_remove(unfinished.parent_fd, unfinished.name, unfinished.folder_fd);
	raise(number);
}

static void remove_on_signals(int parent_fd, const char *temporary, int folder_fd)
{
	static const int fatal[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
	struct sigaction action = { .sa_handler = remove_and_die, .sa_flags = SA_RESETHAND }, old;

	unfinished.parent_fd = parent_fd;
	unfinished.folder_fd = folder_fd;
	snprintf(unfinished.name, sizeof(unfinished.name), "%s", temporary ?: "");
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		if (!sigaction(fatal[i], NULL, &old) && old.sa_handler != SIG_IGN)
			sigaction(fatal[i], &action, NULL);
	signal(SIGXFSZ, SIG_IGN);
}

static bool is_an_input(const char *path, const struct input_settings *inputs)
{
	struct stat target, input;

	if (lstat(path, &target) || !S_ISREG(target.st_mode))
		return false;
	for (size_t i = 0; i < MAX(inputs->path_count, 1); i++)
		if (!stat(inputs->path_count ? inputs->paths[i] : "prof.data", &input) &&
		    input.st_dev == target.st_dev && input.st_ino == target.st_ino)
			return true;
	return false;
}

static struct error *open_folder(struct destination *d, const struct export_job *job)
{
	if (output_named_descriptor(job->path) >= 0)
		return error_new(ERROR_USAGE, "%s is a folder of files; name one with -o",
				 job->format->name);

	struct error *err = folder_open(&d->folder, job->path, job->format->is_own_file);

	if (err)
		return error_advise(err, "name a new folder with -o");
	remove_on_signals(d->folder.parent_fd, d->folder.temporary, d->folder.fd);
	return NULL;
}

static struct error *open_file(struct destination *d, const struct export_job *job)
{
	/* Labels and arguments may be the target's secrets. */
	struct error *err = output_open(&d->file, job->path, 0600);

	if (err)
		return error_advise(err, "choose another place with -o");
	if (job->format->binary && isatty(d->file.fd))
		return error_new(ERROR_USAGE, "%s is not text; name a file with -o, or pipe it on",
				 job->format->name);
	remove_on_signals(d->file.folder_fd, d->file.temporary, -1);
	return NULL;
}

struct error *destination_open(struct destination *d, const struct export_job *job,
			       const struct input_settings *inputs)
{
	if (is_an_input(job->path, inputs))
		return error_new(ERROR_USAGE, "'%s' is the recording itself; give -o another name",
				 job->path);
	return job->format->write_folder ? open_folder(d, job) : open_file(d, job);
}

static struct error *write_file(struct destination *d, struct export_job *job)
{
	SCOPED(drop_file) FILE *out = fdopen(d->file.fd, "w");

	if (!out)
		return error_from_errno(errno, "cannot write '%s'", job->path);
	d->file.fd = -1;
	TRY(job->format->write(job, out));
	if (fflush(out) || ferror(out) || fclose(MOVE(out)))
		return error_from_errno(errno, "cannot write '%s'", job->path);
	return output_publish(&d->file, false);
}

static struct error *write_folder(struct destination *d, struct export_job *job)
{
	TRY(job->format->write_folder(job, d->folder.fd));
	return folder_publish(&d->folder);
}

struct error *destination_write(struct destination *d, struct export_job *job)
{
	struct error *err = job->format->write_folder ? write_folder(d, job) : write_file(d, job);

	return err && err->errnum ? error_advise(err, "make room, or choose another place with -o")
				  : err;
}

void destination_release(struct destination *d)
{
	output_release(&d->file);
	folder_release(&d->folder);
	*unfinished.name = 0;
}
