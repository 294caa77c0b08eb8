#include "lib/event/pmu.h"

#include "lib/base/io.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/event/counter.h"

struct pmu {
	const char *folder, *name;
};

/* The trimmed text of a PMU's file, or NULL. The caller frees it. */
static char *read_text(struct pmu pmu, const char *prefix, const char *name, const char *suffix)
{
	SCOPED(drop_memory)
	char *path = xasprintf("%s/%s/%s%s%s", pmu.folder, pmu.name, prefix, name, suffix);
	SCOPED(buffer_release) struct buffer text = { 0 };

	return io_read_file(path, &text) ? xstrdup(text_trim(buffer_text(&text))) : NULL;
}

static void list_names(const char *path, string_vec *out)
{
	struct dirent **entries;
	int count = scandir(path, &entries, NULL, alphasort);

	for (int i = 0; i < count; i++) {
		/* A dot marks . and .., and an event's .scale and .unit files. */
		if (!strchr(entries[i]->d_name, '.'))
			vec_push(out, xstrdup(entries[i]->d_name));
		free(entries[i]);
	}
	if (count >= 0)
		free((void *)entries);
}

void pmu_list(const char *folder, string_vec *out)
{
	list_names(folder, out);
}

void pmu_list_events(const char *folder, const char *pmu, string_vec *out)
{
	SCOPED(drop_memory) char *path = xasprintf("%s/%s/events", folder, pmu);

	list_names(path, out);
}

static __u64 *config_word(struct perf_event_attr *attr, const char *name)
{
	return !strcmp(name, "config")	  ? &attr->config
	       : !strcmp(name, "config1") ? &attr->config1
	       : !strcmp(name, "config2") ? &attr->config2
					  : NULL;
}

/* A format such as "config:0-7,32-35" lists the bits that take the value, lowest first. */
static struct error *place_bits(struct perf_event_attr *attr, char *format, const char *term,
				uint64_t value)
{
	__u64 *word = config_word(attr, strsep(&format, ":"));
	SCOPED(drop_vec) id_vec bits = { 0 };

	if (!word || !format || !parse_id_list(format, &bits))
		return error_new(ERROR_FAILED,
				 "the format of the term '%s' is unknown; leave it out", term);
	vec_for(bit, &bits) {
		if (*bit < 64)
			*word = (*word & ~(UINT64_C(1) << *bit)) | (value & 1) << *bit;
		value >>= 1;
	}
	if (value)
		return error_new(ERROR_USAGE,
				 "the term '%s' has only %zu bit%s; give a smaller value", term,
				 bits.count, plural(bits.count));
	return NULL;
}

static struct error *unknown_term(struct pmu pmu, const char *term)
{
	SCOPED(drop_memory) char *path = xasprintf("%s/%s/format", pmu.folder, pmu.name);
	SCOPED(string_vec_release) string_vec terms = { 0 };
	SCOPED(buffer_release) struct buffer list = { 0 };

	list_names(path, &terms);
	vec_for(name, &terms)
		buffer_printf(&list, "%s=, ", *name);
	return error_new(
		ERROR_USAGE,
		"'%s' has no term or event '%s'; use %sconfig=, or a name from 'prof list hw'",
		pmu.name, term, buffer_text(&list));
}

/* A term without a value is 1. */
static struct error *apply_term(struct pmu pmu, const char *text, struct perf_event_attr *attr)
{
	SCOPED(drop_memory) char *term = xstrndup(text, strcspn(text, "="));
	SCOPED(drop_memory) char *format = read_text(pmu, "format/", term, "");
	const char *number = strchr(text, '=');
	uint64_t value = 1;

	if (!format && !config_word(attr, term))
		return unknown_term(pmu, term);
	if (number && !strcmp(number, "=?")) /* sysfs leaves it for the user to give */
		return NULL;
	if (number && !parse_uint(number + 1, &value))
		return error_new(ERROR_USAGE, "'%s' is not a number; write %s=12 or %s=0xc",
				 number + 1, term, term);
	if (format)
		return place_bits(attr, format, term, value);
	*config_word(attr, term) = value;
	return NULL;
}

static struct error *apply_named_event(struct pmu pmu, const char *name, const char *definition,
				       struct perf_event_attr *attr, struct count_scale *scale)
{
	SCOPED(drop_memory) char *factor = read_text(pmu, "events/", name, ".scale");
	SCOPED(drop_memory) char *unit = read_text(pmu, "events/", name, ".unit");
	SCOPED(string_vec_release) string_vec terms = { 0 };

	if (factor)
		scale->factor = strtod(factor, NULL);
	snprintf(scale->unit, sizeof(scale->unit), "%s", unit ?: "");
	string_vec_split(&terms, definition, ",");
	vec_for(term, &terms)
		TRY(apply_term(pmu, *term, attr));
	return NULL;
}

/* Directs a generic or raw event to one core PMU. */
static void choose_core_pmu(struct perf_event_attr *attr, uint32_t type)
{
	if (attr->type == PERF_TYPE_RAW)
		attr->type = type;
	else
		attr->config |= (uint64_t)type << PERF_PMU_TYPE_SHIFT;
}

/* Sets the members of `out` that depend only on the PMU. Returns its type, or -1 if it is absent.
 */
static long describe_pmu(struct pmu pmu, struct kernel_event *out)
{
	SCOPED(drop_memory) char *type = read_text(pmu, "", "type", "");
	SCOPED(drop_memory) char *cores = read_text(pmu, "", "cpus", "");
	SCOPED(drop_memory) char *readers = read_text(pmu, "", "cpumask", "");

	if (!type)
		return -1;
	parse_id_list(cores ?: readers ?: "", &out->cpus);
	out->core_pmu = cores ? strtoul(type, NULL, 10) : 0;
	out->is_uncore = !cores && readers;
	return strtol(type, NULL, 10);
}

static struct error *unknown_pmu(struct pmu pmu)
{
	SCOPED(string_vec_release) string_vec names = { 0 };
	SCOPED(buffer_release) struct buffer list = { 0 };

	pmu_list(pmu.folder, &names);
	vec_for(name, &names)
		buffer_printf(&list, "%s%s", list.size ? ", " : "", *name);

	struct error *err = error_new(ERROR_FAILED, "this machine has no PMU '%s'; it has %s",
				      pmu.name, list.size ? buffer_text(&list) : "none");

	err->errnum = ENOENT;
	return err;
}

struct error *pmu_encode(const char *folder, const char *name, const string_vec *terms,
			 struct kernel_event *out, struct count_scale *scale)
{
	struct pmu pmu = { folder, name };
	long type = describe_pmu(pmu, out);
	struct counter generic;

	if (type < 0)
		return unknown_pmu(pmu);
	out->attr.type = type;
	vec_for(term, terms) {
		SCOPED(drop_memory) char *definition = read_text(pmu, "events/", *term, "");

		if (definition) {
			TRY(apply_named_event(pmu, *term, definition, &out->attr, scale));
		} else if ((out->core_pmu || type == PERF_TYPE_RAW) &&
			   counter_find(*term, &generic) && generic.type != PERF_TYPE_SOFTWARE) {
			out->attr.type = generic.type;
			out->attr.config = generic.config;
			if (pmu_cpu_is_hybrid(folder))
				choose_core_pmu(&out->attr, type);
		} else {
			TRY(apply_term(pmu, *term, &out->attr));
		}
	}
	return NULL;
}

static void list_core_pmus(const char *folder, string_vec *out)
{
	SCOPED(string_vec_release) string_vec names = { 0 };

	pmu_list(folder, &names);
	vec_for(name, &names) {
		SCOPED(drop_memory)
		char *cpus = read_text((struct pmu){ folder, *name }, "", "cpus", "");

		if (cpus && *cpus)
			vec_push(out, MOVE(*name));
	}
}

bool pmu_cpu_is_hybrid(const char *folder)
{
	SCOPED(string_vec_release) string_vec names = { 0 };

	list_core_pmus(folder, &names);
	return names.count > 1;
}

void pmu_spread_over_cores(const char *folder, struct event *event)
{
	SCOPED(string_vec_release) string_vec names = { 0 };
	struct perf_event_attr attr = event->kernel_events.items[0].attr;

	if (attr.type != PERF_TYPE_HARDWARE && attr.type != PERF_TYPE_HW_CACHE &&
	    attr.type != PERF_TYPE_RAW)
		return;
	list_core_pmus(folder, &names);
	if (names.count < 2)
		return;
	event->kernel_events.count = 0;
	vec_for(name, &names) {
		struct kernel_event *part = vec_add(&event->kernel_events);

		part->attr = attr;
		choose_core_pmu(&part->attr, describe_pmu((struct pmu){ folder, *name }, part));
	}
}
