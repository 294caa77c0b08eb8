/* What OpenTelemetry's standard environment variables say. */
#pragma once

#include "lib/base/error.h"
#include "lib/base/vec.h"

struct otlp_pair {
	char *key, *value;
};

/* They are percent-decoded. No key is there twice. */
typedef VEC(struct otlp_pair) otlp_pairs;

void otlp_pairs_release(otlp_pairs *pairs);

/* NULL if there is no such key. */
const char *otlp_pairs_find(const otlp_pairs *pairs, const char *key);

/* From OTEL_RESOURCE_ATTRIBUTES and OTEL_SERVICE_NAME, for which `program` (or NULL) stands in. */
struct error *otlp_resource_read(otlp_pairs *out, const char *program);

/* Zeroed means empty. */
struct otlp_endpoint {
	char *url;
	otlp_pairs headers;
	uint64_t timeout_ms;
	bool compresses;
	const char *certificate, *client_certificate, *client_key; /* files, or NULL */
};

/* From OTEL_EXPORTER_OTLP_*. `url` is the user's, or "env" to take that from there too. */
struct error *otlp_endpoint_read(struct otlp_endpoint *out, const char *url);
void otlp_endpoint_release(struct otlp_endpoint *endpoint);
