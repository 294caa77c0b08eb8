#include "lib/export/otlp/settings.h"

#include "lib/base/text.h"
#include "lib/base/units.h"

#include <ctype.h>

#define PREFIX "OTEL_EXPORTER_OTLP_"
#define PROFILES_PATH "/v1development/profiles"

enum {
	DEFAULT_TIMEOUT_MS = 10000,
	DEFAULT_MAX_SERIES = 1000,
};

struct error *otlp_options_set_detail(struct otlp_options *options, const char *value)
{
	if (!strcmp(value, "compact"))
		options->detail = OTLP_DETAIL_COMPACT;
	else if (!strcmp(value, "full"))
		options->detail = OTLP_DETAIL_FULL;
	else
		return error_new(ERROR_USAGE, "'%s' is not a level of detail; use compact or full",
				 value);
	return NULL;
}

struct error *otlp_options_set_max_series(struct otlp_options *options, const char *value)
{
	options->has_max_series = true;
	if (parse_count(value, &options->max_series))
		return NULL;
	return error_new(ERROR_USAGE,
			 "'%s' is not a number of series; give one such as 1000, or 0 for no limit",
			 value);
}

struct error *otlp_options_settle(struct otlp_options *options, enum otlp_detail default_detail)
{
	options->detail = options->detail ?: default_detail;
	if (options->detail == OTLP_DETAIL_FULL && options->has_max_series)
		return error_new(
			ERROR_USAGE,
			"full detail has no limit on series; use --otlp-max-series with '--otlp-detail compact'");
	if (options->detail == OTLP_DETAIL_COMPACT && !options->has_max_series)
		options->max_series = DEFAULT_MAX_SERIES;
	return NULL;
}

/* A variable that is set but empty counts as not set. */
struct variable {
	char name[64];
	const char *value; /* or NULL */
};

static const char *value_of(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

/* Reads OTEL_EXPORTER_OTLP_PROFILES_<what>, or else the general OTEL_EXPORTER_OTLP_<what>. */
static struct variable setting(const char *what)
{
	struct variable v;

	snprintf(v.name, sizeof(v.name), PREFIX "PROFILES_%s", what);
	if (!value_of(v.name))
		snprintf(v.name, sizeof(v.name), PREFIX "%s", what);
	v.value = value_of(v.name);
	return v;
}

void otlp_pairs_release(otlp_pairs *pairs)
{
	vec_for(pair, pairs) {
		free(pair->key);
		free(pair->value);
	}
	vec_release(pairs);
}

const char *otlp_pairs_find(const otlp_pairs *pairs, const char *key)
{
	vec_for(pair, pairs)
		if (!strcmp(pair->key, key))
			return pair->value;
	return NULL;
}

static void set_pair(otlp_pairs *pairs, const char *key, const char *value)
{
	vec_for(pair, pairs) {
		if (!strcmp(pair->key, key)) {
			free(pair->value);
			pair->value = xstrdup(value);
			return;
		}
	}
	vec_push(pairs, (struct otlp_pair){ xstrdup(key), xstrdup(value) });
}

/* Decodes in place. A stray percent sign, and %00, are left as they are. */
static char *percent_decode(char *text)
{
	char *to = text;

	for (const char *from = text; *from; from++) {
		bool is_code = *from == '%' && isxdigit((unsigned char)from[1]) &&
			       isxdigit((unsigned char)from[2]);
		long code = is_code ? strtol((char[]){ from[1], from[2], 0 }, NULL, 16) : 0;

		*to++ = code ? (char)code : *from;
		from += code ? 2 : 0;
	}
	*to = 0;
	return text;
}

/* The error message omits the variable's value, which may hold a password. */
static struct error *parse_pairs(const char *name, otlp_pairs *out)
{
	SCOPED(string_vec_release) string_vec items = { 0 };

	string_vec_split(&items, value_of(name) ?: "", ",");
	vec_for(item, &items) {
		char *value = text_trim(*item), *key = strsep(&value, "=");

		if (!*key && !value)
			continue;
		if (!*key || !value)
			return error_new(
				ERROR_USAGE,
				"item %zu of %s is not KEY=VALUE; write a comma in a value as %%2C",
				(size_t)(item - items.items) + 1, name);
		set_pair(out, percent_decode(text_trim(key)), percent_decode(text_trim(value)));
	}
	return NULL;
}

struct error *otlp_resource_read(otlp_pairs *out, const char *program)
{
	SCOPED(drop_memory)
	char *unknown =
		xasprintf("unknown_service%s%s", program ? ":" : "", path_base(program ?: ""));
	const char *service = value_of("OTEL_SERVICE_NAME");

	TRY(parse_pairs("OTEL_RESOURCE_ATTRIBUTES", out));
	if (service || !otlp_pairs_find(out, "service.name"))
		set_pair(out, "service.name", service ?: unknown);
	return NULL;
}

static struct error *read_headers(otlp_pairs *out)
{
	struct variable v = setting("HEADERS");

	TRY(parse_pairs(v.name, out));
	vec_for(header, out)
		if (strpbrk(header->key, "\r\n\t :;") || strpbrk(header->value, "\r\n"))
			return error_new(
				ERROR_USAGE,
				"%s has a header that HTTP cannot carry; give NAME=VALUE, with no line break",
				v.name);
	return NULL;
}

static char *with_profiles_path(const char *base)
{
	return xasprintf("%.*s" PROFILES_PATH, (int)strlen(base) - text_ends_with(base, "/"), base);
}

static struct error *read_url_from_environment(char **out)
{
	struct variable v = setting("ENDPOINT"), protocol = setting("PROTOCOL");

	if (!v.value)
		return error_new(ERROR_USAGE, "%s is not set; set it, or give --otlp a URL",
				 v.name);
	if (protocol.value && strcasecmp(protocol.value, "http/protobuf") != 0)
		return error_new(
			ERROR_USAGE,
			"%s is '%s', but only http/protobuf can be sent; give --otlp the URL for that, usually with port 4318",
			protocol.name, protocol.value);
	*out = strstr(v.name, "PROFILES") ? xstrdup(v.value) : with_profiles_path(v.value);
	return NULL;
}

static struct error *read_url(const char *given, char **out)
{
	const char *host = strstr(given, "://"), *path = host ? strchr(host + 3, '/') : NULL;

	if (!strcmp(given, "env"))
		TRY(read_url_from_environment(out));
	else
		*out = path && path[1] ? xstrdup(given) : with_profiles_path(given);
	host = strstr(*out, "://");
	if (host && host[3] != '/' &&
	    (!strncasecmp(*out, "http://", 7) || !strncasecmp(*out, "https://", 8)))
		return NULL;
	return error_new(
		ERROR_USAGE,
		"the OTLP endpoint is not an HTTP URL; give one such as http://localhost:4318");
}

static struct error *read_file_name(const char *what, const char **out)
{
	struct variable v = setting(what);

	*out = v.value;
	if (!v.value || !access(v.value, R_OK))
		return NULL;
	return error_advise(error_from_errno(errno, "cannot read '%s'", v.value), "check %s",
			    v.name);
}

struct error *otlp_endpoint_read(struct otlp_endpoint *out, const char *url)
{
	struct variable timeout = setting("TIMEOUT"), compression = setting("COMPRESSION");

	TRY(read_url(url, &out->url));
	TRY(read_headers(&out->headers));
	if (timeout.value &&
	    (!parse_uint(timeout.value, &out->timeout_ms) || out->timeout_ms > INT32_MAX))
		return error_new(ERROR_USAGE, "%s is '%s'; give a number of milliseconds",
				 timeout.name, timeout.value);
	/* In OpenTelemetry's specification, a timeout of 0 means no limit. */
	out->timeout_ms = timeout.value ? out->timeout_ms ?: INT32_MAX : DEFAULT_TIMEOUT_MS;
	out->compresses = !compression.value || !strcasecmp(compression.value, "gzip");
	if (!out->compresses && strcasecmp(compression.value, "none") != 0)
		return error_new(ERROR_USAGE, "%s is '%s'; use gzip or none", compression.name,
				 compression.value);
	TRY(read_file_name("CERTIFICATE", &out->certificate));
	TRY(read_file_name("CLIENT_CERTIFICATE", &out->client_certificate));
	return read_file_name("CLIENT_KEY", &out->client_key);
}

void otlp_endpoint_release(struct otlp_endpoint *endpoint)
{
	free(MOVE(endpoint->url));
	otlp_pairs_release(&endpoint->headers);
}
