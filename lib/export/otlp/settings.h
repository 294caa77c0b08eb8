/* The settings of OTLP: our own options, and OpenTelemetry's standard environment variables. */
#pragma once

#include "lib/base/error.h"
#include "lib/base/vec.h"

enum otlp_detail {
	OTLP_DETAIL_DEFAULT,
	OTLP_DETAIL_COMPACT, /* within a store's limits; see compact.h */
	OTLP_DETAIL_FULL,    /* with the ids of threads, and the time of every sample */
};

/* Zeroed means that no option was given. */
struct otlp_options {
	enum otlp_detail detail;
	bool has_max_series;
	uint64_t max_series; /* 0 for no limit */
};

/* These take the values of --otlp-detail and --otlp-max-series. */
struct error *otlp_options_set_detail(struct otlp_options *options, const char *value);
struct error *otlp_options_set_max_series(struct otlp_options *options, const char *value);

static inline bool otlp_options_are_given(const struct otlp_options *options)
{
	return options->detail || options->has_max_series;
}

/* Fills in the options that were not given, and checks that the options are compatible. */
struct error *otlp_options_settle(struct otlp_options *options, enum otlp_detail default_detail);

struct otlp_pair {
	char *key, *value;
};

/* Keys and values are percent-decoded, and keys are unique. */
typedef VEC(struct otlp_pair) otlp_pairs;

void otlp_pairs_release(otlp_pairs *pairs);

/* NULL if there is no such key. */
const char *otlp_pairs_find(const otlp_pairs *pairs, const char *key);

/*
 * Reads OTEL_RESOURCE_ATTRIBUTES and OTEL_SERVICE_NAME. If neither names the service, it is
 * "unknown_service:PROGRAM", or "unknown_service" if `program` is NULL.
 */
struct error *otlp_resource_read(otlp_pairs *out, const char *program);

/* Zeroed means empty. */
struct otlp_endpoint {
	char *url;
	otlp_pairs headers;
	uint64_t timeout_ms;
	bool compresses;
	const char *certificate, *client_certificate, *client_key; /* files, or NULL */
};

/* Reads OTEL_EXPORTER_OTLP_*. `url` is the value of --otlp; "env" reads the URL from there too. */
struct error *otlp_endpoint_read(struct otlp_endpoint *out, const char *url);
void otlp_endpoint_release(struct otlp_endpoint *endpoint);
