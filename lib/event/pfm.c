#include "lib/event/pfm.h"

#include <dlfcn.h>
/* This has its own struct perf_event_attr, so the kernel's header must stay out of this file. */
#include <perfmon/pfmlib_perf_event.h>

#define CALL(library, function) ((typeof(function) *)dlsym(library, #function))

/* NULL if the library is not installed. */
static void *load(void)
{
	void *library = dlopen("libpfm.so.4", RTLD_LAZY);

	return library && CALL(library, pfm_initialize)() == PFM_SUCCESS ? library : NULL;
}

static bool is_known_for_any_cpu(void *library, const char *name)
{
	size_t length = strcspn(name, ":.");

	for (pfm_pmu_t id = PFM_PMU_NONE; library && id < PFM_PMU_MAX; id++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };
		pfm_event_info_t event = { .size = sizeof(event) };

		if (CALL(library, pfm_get_pmu_info)(id, &pmu))
			continue;
		for (int i = pmu.first_event; i != -1; i = CALL(library, pfm_get_event_next)(i))
			if (!CALL(library, pfm_get_event_info)(i, PFM_OS_NONE, &event) &&
			    !strncasecmp(event.name, name, length) && !event.name[length])
				return true;
	}
	return false;
}

struct error *pfm_encode(const char *name, struct pfm_encoding *out)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t request = { .attr = &attr, .size = sizeof(request) };
	void *library = load();
	int result = library ? CALL(library, pfm_get_os_event_encoding)(name, PFM_PLM0 | PFM_PLM3,
									PFM_OS_PERF_EVENT, &request)
			     : PFM_ERR_NOTFOUND;

	if (result == PFM_ERR_NOTFOUND || result == PFM_ERR_INVAL)
		return error_from_errno(is_known_for_any_cpu(library, name) ? ENODEV : ENOENT,
					"'%s'", name);
	if (result != PFM_SUCCESS)
		return error_new(ERROR_USAGE, "bad event '%s': %s; 'prof list hw' shows its forms",
				 name, CALL(library, pfm_strerror)(result));
	*out = (struct pfm_encoding){ attr.type, attr.config, attr.config1, attr.config2 };
	return NULL;
}

static void list_event(void *library, int index,
		       void (*visit)(void *context, const char *name, const char *description),
		       void *context)
{
	pfm_event_info_t event = { .size = sizeof(event) };
	bool has_masks = false;

	if (CALL(library, pfm_get_event_info)(index, PFM_OS_PERF_EVENT, &event) != PFM_SUCCESS)
		return;
	for (int i = 0; i < event.nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };

		if (CALL(library, pfm_get_event_attr_info)(index, i, PFM_OS_PERF_EVENT, &mask) ||
		    mask.type != PFM_ATTR_UMASK)
			continue;

		SCOPED(drop_memory) char *name = xasprintf("%s:%s", event.name, mask.name);

		visit(context, name, mask.desc);
		has_masks = true;
	}
	if (!has_masks)
		visit(context, event.name, event.desc);
}

void pfm_list(void (*visit)(void *context, const char *name, const char *description),
	      void *context)
{
	void *library = load();

	for (pfm_pmu_t id = PFM_PMU_NONE; library && id < PFM_PMU_MAX; id++) {
		pfm_pmu_info_t pmu = { .size = sizeof(pmu) };

		if (CALL(library, pfm_get_pmu_info)(id, &pmu) || !pmu.is_present ||
		    pmu.type != PFM_PMU_TYPE_CORE)
			continue;
		for (int i = pmu.first_event; i != -1; i = CALL(library, pfm_get_event_next)(i))
			list_event(library, i, visit, context);
	}
}
