#include "cmd/commands.h"
#include "cmd/list/functions.h"
#include "cmd/message.h"
#include "cmd/options.h"
#include "lib/base/io.h"
#include "lib/base/json.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/event/counter.h"
#include "lib/event/pfm.h"
#include "lib/event/pmu.h"
#include "lib/probe/tracefs.h"
#include "sdt/scan.h"

#include <fnmatch.h>

struct list_settings {
	const char *format;
	struct target target;
};

enum list_kind {
	LIST_SOFTWARE,
	LIST_HARDWARE,
	LIST_TRACEPOINTS,
	LIST_MARKERS,
	LIST_ALL
};

struct listing {
	const char *pattern; /* for tracepoints, or NULL */
	bool is_text;
	struct json json;
	struct sdt_cache markers;
	string_vec tracepoints;
};

static struct error *add_pids(void *settings, const char *value)
{
	if (parse_id_list(value, &((struct list_settings *)settings)->target.pids))
		return NULL;
	return error_new(ERROR_USAGE,
			 "'%s' is not a list of process ids; give numbers with commas between them",
			 value);
}

static const struct option_def list_options[] = {
	{ 'p', "pid", "PID,...",
	  "with func, search the program and libraries of these running processes",
	  OPTION_CALLS(add_pids) },
	{ 0, "format", "FORMAT", "output format: text (default) or json",
	  OPTION_SETS(struct list_settings, format), .choices = "text json" },
	{ 0 },
};

static void listing_release(struct listing *l)
{
	json_release(&l->json);
	sdt_cache_release(&l->markers);
	string_vec_release(&l->tracepoints);
}

static void PRINTF(1, 2) print_line(const char *format, ...)
{
	SCOPED(buffer_release) struct buffer raw = { 0 }, safe = { 0 };
	va_list args;

	va_start(args, format);
	buffer_vprintf(&raw, format, args);
	va_end(args);
	text_escape(&safe, buffer_bytes(&raw));
	puts(buffer_text(&safe));
}

static void json_event(struct json *json, const char *name, const char *kind,
		       const char *description)
{
	json_open(json, '{');
	json_string(json_key(json, "name"), name);
	json_string(json_key(json, "kind"), kind);
	if (description)
		json_string(json_key(json, "description"), description);
	json_close(json, '}');
}

static void list_counters(struct listing *l, bool software)
{
	size_t count = 0;

	if (l->is_text)
		printf("%s events:\n", software ? "Software" : "Hardware");
	for (const struct counter *c = counters; c->name; c++) {
		if ((c->type == PERF_TYPE_SOFTWARE) != software ||
		    (!software && !counter_is_supported(c, perf_try)))
			continue;
		count++;
		if (!l->is_text)
			json_event(&l->json, c->name, software ? "software" : "hardware",
				   c->description);
		else if (c->alias)
			printf("  %-26s%s (also %s)\n", c->name, c->description, c->alias);
		else
			printf("  %-26s%s\n", c->name, c->description);
	}
	if (!count && l->is_text)
		puts("  none that this user can sample on this machine; the default is cpu-clock");
}

static void list_own_event(void *listing, const char *name, const char *description)
{
	struct listing *l = listing;

	if (l->is_text)
		print_line("  %-25s %s", name, description);
	else
		json_event(&l->json, name, "hardware", description);
}

/* The events that sysfs names and, if the CPU has counters, those that libpfm4 knows for it. */
static void list_own_events(struct listing *l)
{
	SCOPED(string_vec_release) string_vec pmus = { 0 };

	pmu_list(PMU_FOLDER, &pmus);
	vec_for(pmu, &pmus) {
		SCOPED(string_vec_release) string_vec events = { 0 };

		pmu_list_events(PMU_FOLDER, *pmu, &events);
		vec_for(event, &events) {
			SCOPED(drop_memory) char *name = xasprintf("%s/%s/", *pmu, *event);

			list_own_event(l, name, "an event that the kernel names for this PMU");
		}
	}
	if (counter_is_supported(counter_by_config(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES),
				 perf_try))
		pfm_list(list_own_event, l);
}

static void list_tracepoints(struct listing *l)
{
	vec_for(name, &l->tracepoints) {
		if (l->is_text)
			print_line("%s", *name);
		else
			json_event(&l->json, *name, "tracepoint", NULL);
	}
}

static int compare_sites(const void *left, const void *right)
{
	const struct sdt_site *a = left, *b = right;

	return strcmp(a->provider, b->provider) ?: strcmp(a->name, b->name) ?: strcmp(a->arguments, b->arguments) ?: COMPARE(a->elf_addr, b->elf_addr);
}

/* Sites with the same provider, name and arguments share one line. */
static void print_file(struct sdt_file *file)
{
	const struct sdt_site *sites = file->sites.items;

	print_line("%s:", file->path);
	vec_sort(&file->sites, compare_sites);
	for (size_t first = 0, end; first < file->sites.count; first = end) {
		const struct sdt_site *site = &sites[first];
		SCOPED(drop_memory) char *name = xasprintf("%%%s:%s", site->provider, site->name);

		for (end = first + 1; end < file->sites.count; end++)
			if (strcmp(sites[end].provider, site->provider) != 0 ||
			    strcmp(sites[end].name, site->name) != 0 ||
			    strcmp(sites[end].arguments, site->arguments) != 0)
				break;

		SCOPED(drop_memory)
		char *times = end - first > 1 ? xasprintf("  (%zu sites)", end - first) : NULL;

		print_line("  %-40s %s%s", name,
			   *site->arguments ? site->arguments : "(no arguments)", times ?: "");
	}
}

static void json_file(struct json *json, const struct sdt_file *file)
{
	vec_for(site, &file->sites) {
		json_open(json, '{');
		json_string(json_key(json, "provider"), site->provider);
		json_string(json_key(json, "name"), site->name);
		json_string(json_key(json, "file"), file->path);
		if (file->build_id)
			json_string(json_key(json, "build_id"), file->build_id);
		json_hex(json_key(json, "address"), site->elf_addr);
		json_hex(json_key(json, "semaphore"), site->semaphore_addr);
		json_string(json_key(json, "arguments"), site->arguments);
		json_close(json, '}');
	}
}

static void list_markers(struct listing *l)
{
	json_open(json_key(&l->json, "sites"), '[');
	vec_for(file, &l->markers.files) {
		if (!l->is_text)
			json_file(&l->json, file);
		else if (file->sites.count)
			print_file(file);
	}
	json_close(&l->json, ']');
}

static struct error *load_one_file(struct listing *l, const char *name)
{
	SCOPED(drop_memory) char *found = access(name, F_OK) ? io_find_program(name) : NULL;
	SCOPED(drop_memory) char *path = realpath(found ?: name, NULL) ?: xstrdup(name);
	struct sdt_file *file = vec_add(&l->markers.files);
	struct stat st;
	SCOPED(drop_fd) int fd = io_open_regular(found ?: name, &st);

	if (fd < 0 && errno != EINVAL)
		return error_advise(error_from_errno(errno, "cannot read '%s'", name),
				    "name a program or library");
	if (fd < 0 || !sdt_file_read(file, fd, path))
		return error_new(
			ERROR_FAILED,
			"'%s' is not an ELF program or library; for a folder, use 'prof sdt --scan'",
			name);
	if (file->malformed)
		notify(&warning_notifier, "skipped %zu malformed note%s in '%s'", file->malformed,
		       plural(file->malformed), name);
	if (!file->sites.count)
		message("'%s' has no markers", name);
	return NULL;
}

static struct error *load_tracepoints(struct listing *l)
{
	SCOPED(tracefs_release) struct tracefs tracefs = { 0 };
	SCOPED(string_vec_release) string_vec all = { 0 };

	TRY(tracefs_open(&tracefs) ?: tracefs_list(&tracefs, &all));
	vec_for(name, &all)
		if (!fnmatch(l->pattern ?: "*", *name, 0))
			vec_push(&l->tracepoints, MOVE(*name));
	if (l->pattern && !l->tracepoints.count)
		return error_new(
			ERROR_FAILED,
			"no tracepoint matches '%s'; 'prof list tracepoint' shows them all",
			l->pattern);
	return NULL;
}

static struct error *load(struct listing *l, enum list_kind kind, const char *file)
{
	if (file && kind != LIST_MARKERS)
		return error_new(ERROR_USAGE,
				 "unexpected argument '%s'; only 'prof list sdt' takes a file",
				 file);
	if (file)
		return load_one_file(l, file);
	if (kind == LIST_TRACEPOINTS)
		return load_tracepoints(l);
	if (kind == LIST_MARKERS || kind == LIST_ALL)
		sdt_known_markers(&l->markers, &warning_notifier);
	return NULL;
}

static void list_events(struct listing *l, enum list_kind kind)
{
	json_open(json_key(&l->json, "events"), '[');
	if (kind == LIST_ALL || kind == LIST_SOFTWARE)
		list_counters(l, true);
	if (kind == LIST_ALL || kind == LIST_HARDWARE)
		list_counters(l, false);
	if (kind == LIST_HARDWARE)
		list_own_events(l);
	list_tracepoints(l);
	json_close(&l->json, ']');
	if (kind == LIST_ALL && l->is_text)
		puts("Kernel tracepoints:\n  see 'prof list tracepoint'\nMarkers:");
}

static struct error *list(const struct list_settings *settings, char **operands)
{
	SCOPED(listing_release) struct listing l = { 0 };
	enum output_format format;
	int kind = LIST_ALL;

	TRY(output_format_parse(settings->format, FORMAT_JSON, &format));
	if (operands[0] && !strcmp(operands[0], "func") && !operands[1])
		return error_new(
			ERROR_USAGE,
			"name the functions to list, as in 'prof list func \"parse*\" ./server'");
	if (operands[0] && !strcmp(operands[0], "func"))
		return list_functions(operands[1], operands[2], &settings->target,
				      format == FORMAT_JSON);
	if (operands[0] && operands[1] && operands[2])
		return error_new(ERROR_USAGE, "unexpected argument '%s'; see 'prof list --help'",
				 operands[2]);
	if (settings->target.pids.count)
		return error_new(ERROR_USAGE, "-p is for 'prof list func'; leave it out");
	if (operands[0] && strpbrk(operands[0], ":*")) {
		kind = LIST_TRACEPOINTS;
		l.pattern = operands[0];
	} else if (operands[0])
		TRY(option_choose(
			"kind of event", operands[0],
			(const char *const[]){ "sw", "hw", "tracepoint", "sdt", "func", NULL },
			&kind));
	TRY(load(&l, kind, operands[0] ? operands[1] : NULL));
	l.is_text = format == FORMAT_TEXT;
	json_open(&l.json, '{');
	json_uint(json_key(&l.json, "version"), 1);
	if (kind != LIST_MARKERS)
		list_events(&l, kind);
	if (kind == LIST_MARKERS || kind == LIST_ALL) {
		list_markers(&l);
		if (!l.markers.files.count)
			message("the marker cache is empty; fill it with 'prof sdt --scan'");
	}
	json_close(&l.json, '}');
	if (!l.is_text)
		json_end_line(&l.json, stdout);
	return NULL;
}

struct error *cmd_list(int argc, char **argv, int *status UNUSED)
{
	struct list_settings settings = { 0 };
	const struct option_group groups[] = { { "Output", list_options, &settings }, { 0 } };
	struct command_line line = {
		.usage =
			"[sw | hw | tracepoint | PATTERN | sdt [FILE] | func PATTERN [FILE]] [OPTIONS]\n\nLists the events that -e accepts on this machine: software, hardware, kernel tracepoints\n(all, or those that match PATTERN), SDT markers (the cached ones, or those in FILE), or\nthe functions of FILE or of the kernel, with their parameters.",
		.groups = groups,
		.max_operands = 3
	};

	struct error *err = command_line_parse(&line, argc, argv);

	if (!err && !line.helped)
		err = list(&settings, line.operands);
	target_release(&settings.target);
	return err;
}
