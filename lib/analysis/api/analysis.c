/*
 * --api. The span analysis times the calls. This one names their arguments and results by the API's
 * table, follows handles, and makes a sample of the event api-problem for each failure or misuse.
 */
#include "lib/analysis/analyses.h"
#include "lib/analysis/api/abi.h"
#include "lib/analysis/api/api.h"
#include "lib/arch/host.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

#include <fnmatch.h>

enum {
	REMEMBERED_RELEASES = 1024,
	MAX_HANDLES = 20000, /* each keeps the stack that created it */
	MAX_OPEN_CALLS = 4096,
};

struct signature {
	const struct api_function *function;
	string_vec names; /* of the parameters */
	char roles[API_ARGUMENTS];
};

struct call {
	uint32_t tid;
	uint64_t position, arguments[API_ARGUMENTS];
	const char *name;
	struct held_sample *entry;
};

struct handle {
	uint32_t pid;
	uint64_t value;
	int64_t references;
	bool may_stay;
	const char *kind, *creator, *kernel;
	struct held_sample *creation; /* NULL once it is released */
};

struct api_analysis {
	struct analysis analysis;
	struct analysis_context context;
	struct interner texts;
	struct map signatures; /* by the address of a site's name */
	struct map kernel_by_thread;
	VEC(struct call) calls;
	struct map handles;
	uint64_t released[REMEMBERED_RELEASES], releases; /* a ring of keys of `handles` */
	bool has_stopped_checking, has_named_other_copy, is_full;
	/* Of the call that has just returned. A handle that it makes takes its kernel's name. */
	field_list arguments, labels;
	const char *kernel;
};

static struct api_analysis *state_of(struct analysis *analysis)
{
	return CONTAINER_OF(analysis, struct api_analysis, analysis);
}

static const char *keep(struct api_analysis *a, struct bytes text)
{
	return interner_get(&a->texts, interner_add(&a->texts, text)).data;
}

static const struct signature *signature_of(struct api_analysis *a, const char *name)
{
	struct signature *s = map_get_pointer(&a->signatures, (uintptr_t)name);

	if (s)
		return s;
	map_put_pointer(&a->signatures, (uintptr_t)name, s = xcalloc(1, sizeof(*s)));
	for (s->function = a->context.api->table;
	     fnmatch(s->function->pattern, name, FNM_EXTMATCH);)
		s->function++;
	string_vec_split(&s->names, s->function->parameters, " ");
	for (size_t i = 0; i < s->names.count; i++) {
		char *colon = strchr(s->names.items[i], ':');

		if (colon) {
			s->roles[i] = colon[1];
			*colon = 0;
		}
	}
	return s;
}

static struct error *report(struct api_analysis *a, const struct held_sample *call,
			    const char *name, uint64_t time_ns, char *problem)
{
	SCOPED(drop_memory) char *text = problem;
	struct pending_sample *p = resolver_resume(a->context.resolver, call);
	const struct profile *profile = a->context.profile;

	vec_for(event, &profile->events)
		if (!strcmp(event->name, API_PROBLEM_EVENT))
			p->sample.context.event = event - profile->events.items;
	p->sample.time_ns = time_ns;
	p->sample.period = 1;
	vec_push(&p->own_labels, text_field("problem", text));
	vec_push(&p->own_labels, text_field("call", name));
	return resolver_emit(a->context.resolver, p);
}

static void forget(struct api_analysis *a, uint64_t key)
{
	struct handle *handle = map_get_pointer(&a->handles, key);

	free(handle ? handle->creation : NULL);
	free(handle);
	map_remove(&a->handles, key);
}

/* Forgets the released handles from `value` on, which the API has handed out again. */
static void reuse(struct api_analysis *a, uint32_t pid, uint64_t value, uint64_t size)
{
	for (size_t i = 0; i < (size > 1 ? REMEMBERED_RELEASES : 1); i++) {
		uint64_t key = size > 1 ? a->released[i] : hash_u64(pid) ^ value;
		const struct handle *old = map_get_pointer(&a->handles, key);

		if (old && !old->references && old->pid == pid && old->value - value < MAX(size, 1))
			forget(a, key);
	}
}

static void create(struct api_analysis *a, const struct call *call, struct handle handle)
{
	uint64_t key = hash_u64(handle.pid) ^ handle.value;

	forget(a, key);
	if (!handle.value)
		return;
	if (a->handles.count >= MAX_HANDLES) {
		if (!a->is_full)
			notify(&a->context.notifier,
			       "the target has more than %s handles at once, so later ones are not checked or counted as leaks",
			       format_count(MAX_HANDLES).text);
		a->is_full = true;
		return;
	}
	handle.references = 1;
	handle.creator = call->name;
	handle.kernel = strcmp(handle.kind, "kernel") ? NULL : a->kernel;
	handle.creation = resolver_hold(a->context.resolver,
					resolver_resume(a->context.resolver, call->entry));
	map_put_pointer(&a->handles, key, xcopy(&handle, sizeof(handle)));
}

static struct handle *find_handle(struct api_analysis *a, uint32_t pid, uint64_t value)
{
	return map_get_pointer(&a->handles, hash_u64(pid) ^ value);
}

/*
 * Handles are checked and released as a call begins. By the time that it returns, the process may
 * have crashed, or another thread may have been given a released handle's value.
 */
static struct error *check_handles(struct api_analysis *a, const struct call *call,
				   const struct record *entry)
{
	const struct signature *s = signature_of(a, call->name);

	for (size_t i = 0; i < s->names.count && !a->has_stopped_checking; i++) {
		char role = s->roles[i];
		struct handle *handle = role && strchr("hl+-", role)
						? find_handle(a, entry->pid, call->arguments[i])
						: NULL;

		if (handle && !handle->references)
			TRY(report(a, call->entry, call->name, entry->time_ns,
				   xasprintf("%s used after release", handle->kind)));
		else if (handle)
			handle->references += (role == '+') - (role == '-');
	}
	return NULL;
}

static void finish_release(struct api_analysis *a, struct handle *handle, bool has_failed)
{
	uint64_t *oldest = &a->released[a->releases % REMEMBERED_RELEASES];

	if (handle->references || !handle->creation)
		return;
	handle->references = has_failed;
	if (has_failed)
		return;

	const struct handle *old = map_get_pointer(&a->handles, *oldest);

	if (old && !old->creation)
		forget(a, *oldest);
	free(MOVE(handle->creation));
	*oldest = hash_u64(handle->pid) ^ handle->value;
	a->releases++;
}

static void let_stay(struct api_analysis *a, uint32_t pid, const char *kind)
{
	map_for(slot, &a->handles) {
		struct handle *handle = slot->pointer;

		handle->may_stay |= handle->pid == pid && !strcmp(handle->kind, kind);
	}
}

static struct field number_field(const char *name, char role, uint64_t value)
{
	return (struct field){ bytes_of(name),
			       role == 'u' || role == 'n' ? VALUE_UNSIGNED : VALUE_HEX,
			       .bits = role == 'n' ? (uint32_t)value : value };
}

static const char *status_name(struct api_analysis *a, int32_t code)
{
	SCOPED(drop_memory) char *number = xasprintf("%d", code);

	for (const struct api_status *status = a->context.api->statuses; status->name; status++)
		if (status->code == code)
			return status->name;
	return keep(a, bytes_of(number));
}

static struct error *finish_call(struct api_analysis *a, const struct call *call,
				 const struct pending_sample *p)
{
	const struct signature *s = signature_of(a, call->name);
	const char *returns = s->function->returns;
	struct bytes attached = p->attachments.by_type[ATTACHMENT_HIT];
	uint64_t result = p->arguments->items->bits, bytes = 0;
	bool has_status = !returns, lacks_handle = returns && *returns != '-' && !result;
	int32_t status = returns ? 0 : (int32_t)result;
	struct api_message message = { 0 };
	uint32_t pid = p->record.pid;
	struct handle made = { 0 };

	if (attached.size >= sizeof(message))
		memcpy(&message, attached.data, sizeof(message));
	reuse(a, pid, result, 1);
	for (size_t i = 0; i < API_ARGUMENTS; i++) {
		bool is_read = call->arguments[i] && message.arguments[i] == call->arguments[i];

		message.words[i] = is_read ? message.words[i] : 0;
		if (s->roles[i] == 'e' && is_read) {
			status = (int32_t)message.words[i];
			has_status = true;
		}
		/* The table does not know every call that hands out a handle. */
		if (!s->roles[i])
			reuse(a, pid, message.words[i], 1);
		if (s->roles[i] == 'u' && !strcmp(s->names.items[i], "bytes"))
			vec_push(&a->labels,
				 number_field("bytes", 'u', bytes = call->arguments[i]));
	}
	for (size_t i = 0; i < s->names.count; i++) {
		char role = s->roles[i];
		bool creates = role == 'o' || role == 'k';
		uint64_t value = creates ? (status ? 0 : message.words[i]) : call->arguments[i];

		if (role == 's')
			vec_push(&a->arguments,
				 text_field(s->names.items[i],
					    a->kernel =
						    map_get_pointer(&a->kernel_by_thread, call->tid)
							    ?: ""));
		else if (role && role != 'e')
			vec_push(&a->arguments, number_field(s->names.items[i], role, value));
		struct handle *used =
			role && strchr("hl-", role) ? find_handle(a, pid, value) : NULL;

		a->kernel = used && used->kernel ? used->kernel : a->kernel;
		if (role == 'l' && a->kernel)
			vec_push(&a->labels, text_field("kernel", a->kernel));
		if (role == '-' && used)
			finish_release(a, used, status != 0);
		if (role == '*')
			let_stay(a, pid, s->names.items[i]);
		if (creates && value && !strcmp(s->names.items[i], "memory"))
			reuse(a, pid, value, bytes);
		if (creates)
			made = (struct handle){ pid, value, .may_stay = role == 'k',
						.kind = s->names.items[i] };
	}
	if (returns && *returns && *returns != '-') {
		vec_push(&a->arguments, number_field("returns", 'x', result));
		made = (struct handle){ pid, result, .kind = returns };
	}
	if (made.kind)
		create(a, call, made);

	const char *outcome = has_status ? status_name(a, status) : lacks_handle ? "NULL" : NULL;

	if (outcome) {
		vec_push(&a->arguments, text_field("result", outcome));
		vec_push(&a->labels, text_field("result", outcome));
	}
	if (!lacks_handle && (!status || status == a->context.api->not_ready))
		return NULL;
	return report(a, call->entry, call->name, p->record.time_ns,
		      xasprintf("failed with %s", outcome));
}

static struct call take_call(struct api_analysis *a, size_t i)
{
	struct call call = a->calls.items[i];

	memmove(&a->calls.items[i], &a->calls.items[i + 1], (--a->calls.count - i) * sizeof(call));
	return call;
}

static struct error *begin_call(struct api_analysis *a, struct pending_sample *p)
{
	struct call call = { p->record.tid, p->hit.position,
			     .name = p->hit.site->function + strlen("func:"),
			     .entry = resolver_hold(a->context.resolver, p) };

	for (size_t i = 0; i < API_ARGUMENTS; i++)
		call.arguments[i] = p->arguments->items[i].bits;
	if (a->calls.count == MAX_OPEN_CALLS)
		free(take_call(a, 0).entry);
	vec_push(&a->calls, call);
	return check_handles(a, &call, &p->record);
}

static struct error *on_sample(struct analysis *analysis, struct pending_sample *p)
{
	struct api_analysis *a = state_of(analysis);

	if (p->event->analysis != ANALYSIS_API || !p->hit.site)
		return NULL;
	if (p->event->use == USE_ANALYSIS) {
		p->is_consumed = true;
		map_put_pointer(&a->kernel_by_thread, p->record.tid,
				(void *)keep(a, p->arguments->items->text));
		return NULL;
	}
	if (p->event->use == USE_OPEN && p->hit.site->function)
		TRY(begin_call(a, p));
	a->arguments.count = a->labels.count = 0;
	a->kernel = NULL;
	for (size_t i = a->calls.count; p->event->use == USE_CLOSE && i--;) {
		if (a->calls.items[i].tid != p->record.tid ||
		    a->calls.items[i].position != p->hit.position)
			continue;

		struct call call = take_call(a, i);
		struct error *err = finish_call(a, &call, p);

		free(call.entry);
		return err;
	}
	return NULL;
}

/* The span analysis emits a call's span while it handles the return that on_sample() has just seen.
 */
static void on_stack(struct analysis *analysis, struct pending_sample *p)
{
	struct api_analysis *a = state_of(analysis);

	if (p->event->analysis != ANALYSIS_API ||
	    p->sample.context.event != event_index(a->context.events, p->event))
		return;
	p->arguments = &a->arguments;
	vec_for(label, &a->labels)
		vec_push(&p->own_labels, *label);
}

static struct error *on_record(struct analysis *analysis, const struct record *record)
{
	struct api_analysis *a = state_of(analysis);
	SCOPED(drop_vec) VEC(uint64_t) keys = { 0 };

	if ((record->kind == RECORD_GAP || record->kind == RECORD_EVENT_REMOVED) &&
	    !a->has_stopped_checking) {
		a->has_stopped_checking = true;
		notify(&a->context.notifier,
		       "some calls may be missing, so handles are no longer checked; raise -m");
	}
	if (record->kind != RECORD_EXIT || record_repeats_sideband(record) ||
	    !resolver_is_last_thread(a->context.resolver, record))
		return NULL;
	map_for(slot, &a->handles)
		if (((const struct handle *)slot->pointer)->pid == record->pid)
			vec_push(&keys, slot->key);
	vec_for(key, &keys) {
		const struct handle *handle = map_get_pointer(&a->handles, *key);

		if (handle->references && !handle->may_stay && !a->has_stopped_checking)
			TRY(report(a, handle->creation, handle->creator, record->time_ns,
				   xasprintf("%s never released", handle->kind)));
		forget(a, *key);
	}
	return NULL;
}

/* A program can load a copy of the library by its path, as Python's wheels do. */
static void on_mapping(struct analysis *analysis, const struct mapping *mapping)
{
	struct api_analysis *a = state_of(analysis);
	const struct api *api = a->context.api;
	const char *path = mapping->object->identity.path, *name = path_base(path);

	if (a->has_named_other_copy || !text_starts_with(name, api->library) ||
	    !strspn(name + strlen(api->library), ".-") || !object_is_readable(mapping->object))
		return;
	vec_for(site, &a->context.probes->sites)
		if (site->inode == mapping->object->file->stat.st_ino)
			return;
	a->has_named_other_copy = true;
	notify(&a->context.notifier,
	       "the target has loaded '%s', whose calls are not traced; to trace them, use --api %s@ followed by that path",
	       path, api->name);
}

static void analysis_free(struct analysis *analysis)
{
	struct api_analysis *a = state_of(analysis);

	map_for(slot, &a->signatures) {
		string_vec_release(&((struct signature *)slot->pointer)->names);
		free(slot->pointer);
	}
	map_for(slot, &a->handles) {
		free(((struct handle *)slot->pointer)->creation);
		free(slot->pointer);
	}
	vec_for(call, &a->calls)
		free(call->entry);
	map_release(&a->signatures);
	map_release(&a->handles);
	map_release(&a->kernel_by_thread);
	vec_release(&a->calls);
	vec_release(&a->arguments);
	vec_release(&a->labels);
	interner_release(&a->texts);
	free(a);
}

struct analysis *api_analysis_new(const struct analysis_context *context)
{
	static const struct analysis_ops ops = { .on_record = on_record,
						 .on_mapping = on_mapping,
						 .on_sample = on_sample,
						 .on_stack = on_stack,
						 .free = analysis_free };

	if (!context->api)
		return NULL;

	struct api_analysis *a = xcalloc(1, sizeof(*a));

	a->analysis.ops = &ops;
	a->context = *context;
	return &a->analysis;
}
