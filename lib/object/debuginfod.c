#include "lib/object/debuginfod.h"

#include "lib/base/text.h"
#include "lib/base/units.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <limits.h>

enum {
	DEFAULT_TIMEOUT_S = 10,
	DEFAULT_MAXTIME_S = 300,
};

/* libdebuginfod is loaded with dlopen(): linking it, libcurl and TLS would slow every start. */
struct debug_client {
	__typeof__(debuginfod_begin) *begin;
	__typeof__(debuginfod_end) *end;
	__typeof__(debuginfod_find_debuginfo) *find_debuginfo;
	__typeof__(debuginfod_set_progressfn) *set_progressfn;
	__typeof__(debuginfod_get_url) *get_url;
	debuginfod_client *handle;

	/* Time without data arriving, summed over all requests. */
	uint64_t idle_ns, max_idle_ns;
	uint64_t total_ns, max_total_ns;

	/* The current request. */
	const char *owner;
	uint64_t last_ns, shown_ns;
	long received;
};

/*
 * The server for on_progress(). The callback gets only the library's handle, and
 * debuginfod_get_user_data() would itself have to be reached through the client struct.
 */
static __thread struct debug_server *current_server;

static uint64_t limit_ns(const char *variable, uint64_t default_s)
{
	uint64_t ns;

	return parse_duration(getenv(variable) ?: "", &ns) && ns ? ns : default_s * NS_PER_S;
}

static bool is_out_of_time(const struct debug_client *c)
{
	return c->idle_ns >= c->max_idle_ns || c->total_ns >= c->max_total_ns;
}

static void count_time(struct debug_client *c, long received)
{
	uint64_t now_ns = clock_now_ns();

	c->total_ns += now_ns - c->last_ns;
	if (received <= c->received)
		c->idle_ns += now_ns - c->last_ns;
	c->last_ns = now_ns;
	c->received = MAX(c->received, received);
}

/* `done` counts bytes only once a download has started, which debuginfod_get_url() tells. */
static int on_progress(debuginfod_client *handle, long done, long size)
{
	struct debug_client *c = current_server->client;

	count_time(c, c->get_url(handle) ? done : 0);
	if (c->last_ns - c->shown_ns >= 200 * NS_PER_MS) {
		c->shown_ns = c->last_ns;
		if (c->received)
			notify(&current_server->progress, "downloading debug info for %s: %s%s%s",
			       c->owner, format_size(c->received).text, size > 0 ? " of " : "",
			       size > 0 ? format_size(size).text : "");
		else
			notify(&current_server->progress, "waiting for debug info for %s",
			       c->owner);
	}
	return is_out_of_time(c);
}

static struct debug_client *client_open(void)
{
	SCOPED(drop_memory) struct debug_client *c = xcalloc(1, sizeof(*c));
	void *library = dlopen(DEBUGINFOD_SONAME, RTLD_LAZY);

	if (!library)
		return NULL;
	c->begin = dlsym(library, "debuginfod_begin");
	c->end = dlsym(library, "debuginfod_end");
	c->find_debuginfo = dlsym(library, "debuginfod_find_debuginfo");
	c->set_progressfn = dlsym(library, "debuginfod_set_progressfn");
	c->get_url = dlsym(library, "debuginfod_get_url");
	if (!c->begin || !c->end || !c->find_debuginfo || !c->set_progressfn || !c->get_url)
		return NULL;
	c->handle = c->begin();
	if (!c->handle)
		return NULL;
	c->set_progressfn(c->handle, on_progress);
	c->max_idle_ns = limit_ns(DEBUGINFOD_TIMEOUT_ENV_VAR, DEFAULT_TIMEOUT_S);
	c->max_total_ns = limit_ns(DEBUGINFOD_MAXTIME_ENV_VAR, DEFAULT_MAXTIME_S);
	return MOVE(c);
}

static bool is_ready(struct debug_server *server)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR) ?: "";

	if (server->is_unusable || !urls[strspn(urls, " ")])
		return false;
	server->client = server->client ?: client_open();
	server->is_unusable = !server->client;
	if (!server->client)
		notify(&server->warnings,
		       "DEBUGINFOD_URLS is set, but %s cannot be loaded; install libdebuginfod",
		       DEBUGINFOD_SONAME);
	return server->client;
}

static void disable_on_failure(struct debug_server *server, int result)
{
	const struct debug_client *c = server->client;

	server->is_unusable =
		is_out_of_time(c) || (result < 0 && result != -ENOENT && result != -EFBIG);
	if (is_out_of_time(c))
		notify(&server->warnings,
		       "gave up on the debuginfod servers after %s, so names or lines may be missing; raise %s, or unset DEBUGINFOD_URLS",
		       format_duration(c->total_ns).text,
		       c->total_ns >= c->max_total_ns ? DEBUGINFOD_MAXTIME_ENV_VAR
						      : DEBUGINFOD_TIMEOUT_ENV_VAR);
	else if (server->is_unusable)
		notify(&server->warnings,
		       "cannot use the debuginfod servers: %s; check DEBUGINFOD_URLS, or unset it",
		       strerror(-result));
}

char *debug_server_fetch(struct debug_server *server, struct bytes build_id, const char *owner)
{
	char *path = NULL;

	if (!build_id.size || !is_ready(server))
		return NULL;

	struct debug_client *c = server->client;

	c->owner = path_base(owner);
	c->last_ns = c->shown_ns = clock_now_ns();
	c->received = 0;
	current_server = server;

	int result = c->find_debuginfo(c->handle, build_id.data, (int)build_id.size, &path);

	drop_fd(&result);
	count_time(c, result >= 0 ? LONG_MAX : 0);
	notify(&server->progress, "%s", "");
	disable_on_failure(server, result);
	return result >= 0 ? path : NULL;
}

void debug_server_init(struct debug_server *server, struct notifier warnings,
		       struct notifier progress)
{
	*server = (struct debug_server){ .warnings = warnings, .progress = progress };
}

void debug_server_release(struct debug_server *server)
{
	if (server->client)
		server->client->end(server->client->handle);
	free(MOVE(server->client));
}
