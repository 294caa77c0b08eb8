#include "cmd/commands.h"
#include "cmd/message.h"
#include "cmd/options.h"
#include "lib/base/units.h"
#include "sdt/scan.h"

#include <limits.h>

struct sdt_settings {
	bool scan, remove, purge;
};

static const struct option_def sdt_options[] = {
	{ 0, "scan", NULL,
	  "add the markers of each file or folder PATH to the cache (default: all programs on $PATH and all system libraries)",
	  OPTION_SETS(struct sdt_settings, scan) },
	{ 0, "remove", NULL, "remove each file or folder PATH from the marker cache",
	  OPTION_SETS(struct sdt_settings, remove) },
	{ 0, "purge", NULL, "delete the whole marker cache",
	  OPTION_SETS(struct sdt_settings, purge) },
	{ 0 },
};

static void show_progress(size_t done, size_t total)
{
	if (done % 128 == 0)
		progress("scanning for markers: %s of %s files", format_count(done).text,
			 format_count(total).text);
}

static void print_summary(const struct sdt_scan_counts *c)
{
	printf("Scanned %s file%s (%s unchanged): %s marker site%s in %s file%s.\n",
	       format_count(c->files).text, plural(c->files), format_count(c->unchanged).text,
	       format_count(c->sites).text, plural(c->sites), format_count(c->with_markers).text,
	       plural(c->with_markers));
	if (c->not_elf || c->unreadable || c->malformed)
		printf("Skipped: %s not ELF, %s unreadable, %s malformed note%s.\n",
		       format_count(c->not_elf).text, format_count(c->unreadable).text,
		       format_count(c->malformed).text, plural(c->malformed));
	if (c->sites)
		puts("'prof list sdt' shows them.");
}

static struct error *scan(char **paths)
{
	struct sdt_scan_request request = { .system = !*paths,
					    .paths = paths,
					    .notifier = warning_notifier,
					    .progress = show_progress };
	SCOPED(sdt_cache_release) struct sdt_cache cache = { 0 };
	struct sdt_scan_counts counts = { 0 };

	TRY(sdt_scan(&request, &cache, &counts));
	progress_clear();
	print_summary(&counts);
	return NULL;
}

static struct error *remove_paths(char **paths)
{
	size_t removed = 0;

	if (!*paths)
		return error_new(ERROR_USAGE,
				 "--remove needs a file or folder; --purge removes everything");
	TRY(sdt_remove(paths, &warning_notifier, &removed));
	printf("Removed %s file%s with markers from the cache.\n", format_count(removed).text,
	       plural(removed));
	return NULL;
}

static struct error *purge(char **paths)
{
	SCOPED(drop_memory) char *folder = cache_folder();
	SCOPED(sdt_lock_release)
	struct sdt_lock lock = sdt_lock_of(folder, warning_notifier);

	if (*paths)
		return error_new(ERROR_USAGE, "--purge takes no path; to drop one, use --remove");
	TRY(sdt_lock_take(&lock));
	TRY(sdt_cache_purge(&lock));
	puts("The marker cache is empty.");
	return NULL;
}

struct error *cmd_sdt(int argc, char **argv, int *status UNUSED)
{
	struct sdt_settings settings = { 0 };
	const struct option_group groups[] = { { "Actions", sdt_options, &settings }, { 0 } };
	struct command_line line = {
		.usage =
			"--scan [PATH...] | --remove PATH... | --purge\n\nMaintains the cache of SDT (USDT) markers, in which -e looks up %provider:name.",
		.groups = groups,
		.max_operands = INT_MAX,
	};

	TRY(command_line_parse(&line, argc, argv));
	if (line.helped)
		return NULL;
	if (settings.scan + settings.remove + settings.purge != 1)
		return error_new(
			ERROR_USAGE,
			"give one of --scan, --remove and --purge; 'prof list sdt' shows the cache");
	return (settings.scan ? scan : settings.remove ? remove_paths : purge)(line.operands);
}
