#include "cmd/export/destination.h"

#include "lib/base/io.h"

#include <limits.h>
#include <signal.h>

static char unfinished[PATH_MAX];

static void remove_and_die(int number)
{
	if (unlink(unfinished))
		folder_remove(unfinished);
	raise(number);
}

static void remove_on_signals(const char *temporary)
{
	static const int fatal[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
	struct sigaction action = { .sa_handler = remove_and_die, .sa_flags = SA_RESETHAND }, old;

	snprintf(unfinished, sizeof(unfinished), "%s", temporary ?: "");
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

static struct error *check_replaceable(const struct export_job *job)
{
	SCOPED(drop_dir) DIR *old = opendir(job->path);

	if (!old)
		return errno == ENOENT ? NULL
				       : error_from_errno(errno, "cannot write '%s'", job->path);
	for (const struct dirent *entry; (entry = readdir(old));)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 &&
		    !job->format->is_own_file(job->path, entry->d_name))
			return error_new(ERROR_FAILED,
					 "'%s' holds '%s', which is not from an earlier export",
					 job->path, entry->d_name);
	return NULL;
}

static struct error *open_folder(struct destination *d, const struct export_job *job)
{
	if (output_named_descriptor(job->path) >= 0)
		return error_new(ERROR_USAGE, "%s is a folder of files; name one with -o",
				 job->format->name);

	struct error *err = check_replaceable(job) ?: folder_open(&d->folder, job->path);

	return err ? error_advise(err, "name a new folder with -o") : NULL;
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
	return NULL;
}

struct error *destination_open(struct destination *d, const struct export_job *job,
			       const struct input_settings *inputs)
{
	if (is_an_input(job->path, inputs))
		return error_new(ERROR_USAGE, "'%s' is the recording itself; give -o another name",
				 job->path);
	TRY(job->format->write_folder ? open_folder(d, job) : open_file(d, job));
	remove_on_signals(d->file.temporary ?: d->folder.temporary);
	return NULL;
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
	TRY(job->format->write_folder(job, d->folder.temporary));
	/* Again, as reading may have taken long. */
	TRY(check_replaceable(job));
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
	*unfinished = 0;
}
