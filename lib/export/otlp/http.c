#include "lib/export/otlp/http.h"

#include "lib/base/protobuf.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

#include <ctype.h>
#include <curl/curl.h>
#include <dlfcn.h>

enum {
	LONGEST_RESPONSE = 1 << 16,
	LONGEST_REASON = 800, /* Pyroscope lists a profile's labels before it says what is wrong */
	LONGEST_RETRY_AFTER_S = 3600,
};

/*
 * Protobuf field numbers in the export response and its partial_success. MESSAGE_TEXT is both
 * partial_success.error_message and google.rpc.Status.message.
 */
enum {
	RESPONSE_PARTIAL_SUCCESS = 1,
	PARTIAL_REJECTED = 1,
	MESSAGE_TEXT = 2,
};

/*
 * libcurl is loaded with dlopen(), because linking it and its dependencies would slow every start.
 */
struct otlp_client {
	__typeof__(curl_easy_init) *init;
	__typeof__(curl_easy_cleanup) *cleanup;
	__typeof__(curl_easy_setopt) *set;
	__typeof__(curl_easy_getinfo) *get;
	__typeof__(curl_easy_perform) *perform;
	__typeof__(curl_easy_strerror) *describe;
	__typeof__(curl_slist_append) *append;
	__typeof__(curl_slist_free_all) *free_list;

	CURL *handle;
	struct curl_slist *headers;
	struct buffer response;
	char error[CURL_ERROR_SIZE];
	bool (*should_stop)(void *context);
	void *context;
};

DEFINE_DROP(client, struct otlp_client, otlp_client_free)

static bool load(struct otlp_client *c)
{
	void *library =
		dlopen("libcurl.so.4", RTLD_LAZY) ?: dlopen("libcurl-gnutls.so.4", RTLD_LAZY);

	if (!library)
		return false;
	c->init = dlsym(library, "curl_easy_init");
	c->cleanup = dlsym(library, "curl_easy_cleanup");
	c->set = dlsym(library, "curl_easy_setopt");
	c->get = dlsym(library, "curl_easy_getinfo");
	c->perform = dlsym(library, "curl_easy_perform");
	c->describe = dlsym(library, "curl_easy_strerror");
	c->append = dlsym(library, "curl_slist_append");
	c->free_list = dlsym(library, "curl_slist_free_all");
	if (c->init && c->cleanup && c->set && c->get && c->perform && c->describe && c->append &&
	    c->free_list)
		c->handle = c->init();
	return c->handle;
}

/* Returning less than the size given makes libcurl abort, which bounds the response. */
static size_t on_response(char *data, size_t size, size_t count, void *client)
{
	struct otlp_client *c = client;
	size_t taken = MIN(size * count, LONGEST_RESPONSE - c->response.size);

	buffer_add(&c->response, data, taken);
	return taken;
}

static int on_progress(void *client, curl_off_t to_receive UNUSED, curl_off_t received UNUSED,
		       curl_off_t to_send UNUSED, curl_off_t sent UNUSED)
{
	struct otlp_client *c = client;

	return c->should_stop(c->context);
}

static void set_headers(struct otlp_client *c, const struct otlp_endpoint *endpoint)
{
	c->headers = c->append(NULL, "Content-Type: application/x-protobuf");
	c->headers = c->append(c->headers, "Expect:"); /* or libcurl waits before large bodies */
	if (endpoint->compresses)
		c->headers = c->append(c->headers, "Content-Encoding: gzip");
	vec_for(pair, &endpoint->headers) {
		/* "Name;" is how libcurl spells an empty header. */
		SCOPED(drop_memory)
		char *line = xasprintf("%s%s%s", pair->key, *pair->value ? ": " : ";", pair->value);

		c->headers = c->append(c->headers, line);
	}
	c->set(c->handle, CURLOPT_HTTPHEADER, c->headers);
}

static void configure(struct otlp_client *c, const struct otlp_endpoint *endpoint)
{
	c->set(c->handle, CURLOPT_URL, endpoint->url);
	c->set(c->handle, CURLOPT_USERAGENT, "prof");
	c->set(c->handle, CURLOPT_NOSIGNAL, 1L);
	c->set(c->handle, CURLOPT_TIMEOUT_MS, (long)endpoint->timeout_ms);
	c->set(c->handle, CURLOPT_ERRORBUFFER, c->error);
	c->set(c->handle, CURLOPT_ACCEPT_ENCODING, "gzip");
	c->set(c->handle, CURLOPT_WRITEFUNCTION, on_response);
	c->set(c->handle, CURLOPT_WRITEDATA, c);
	c->set(c->handle, CURLOPT_XFERINFOFUNCTION, on_progress);
	c->set(c->handle, CURLOPT_XFERINFODATA, c);
	c->set(c->handle, CURLOPT_NOPROGRESS, 0L);
	if (endpoint->certificate)
		c->set(c->handle, CURLOPT_CAINFO, endpoint->certificate);
	c->set(c->handle, CURLOPT_SSLCERT, endpoint->client_certificate);
	c->set(c->handle, CURLOPT_SSLKEY, endpoint->client_key);
	set_headers(c, endpoint);
}

struct error *otlp_client_open(const struct otlp_endpoint *endpoint,
			       bool (*should_stop)(void *context), void *context,
			       struct otlp_client **out)
{
	SCOPED(drop_client) struct otlp_client *c = xcalloc(1, sizeof(*c));

	if (!load(c))
		return error_new(
			ERROR_FAILED,
			"--otlp needs libcurl.so.4, which cannot be loaded; install libcurl");
	c->should_stop = should_stop;
	c->context = context;
	configure(c, endpoint);
	*out = MOVE(c);
	return NULL;
}

void otlp_client_free(struct otlp_client *c)
{
	if (!c)
		return;
	if (c->handle) {
		c->cleanup(c->handle);
		c->free_list(c->headers);
	}
	buffer_release(&c->response);
	free(c);
}

static struct otlp_answer judge_failure(const struct otlp_client *c, CURLcode code)
{
	enum otlp_outcome outcome = OTLP_BUSY;
	const char *advice = "check the URL, and that the server is running";

	if (code == CURLE_COULDNT_CONNECT || code == CURLE_COULDNT_RESOLVE_HOST ||
	    code == CURLE_COULDNT_RESOLVE_PROXY) {
		outcome = OTLP_ABSENT;
	} else if (code == CURLE_URL_MALFORMAT || code == CURLE_UNSUPPORTED_PROTOCOL) {
		outcome = OTLP_REJECTED;
		advice = "give the URL of its HTTP receiver, usually on port 4318";
	} else if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CERTPROBLEM ||
		   code == CURLE_SSL_CACERT_BADFILE) {
		outcome = OTLP_REJECTED;
		advice = "check the certificates in OTEL_EXPORTER_OTLP_*";
	} else if (code == CURLE_OPERATION_TIMEDOUT) {
		advice = "check the server, or raise OTEL_EXPORTER_OTLP_TIMEOUT";
	}
	return (struct otlp_answer){ outcome, 0,
				     xasprintf("cannot send to the OTLP server: %s; %s",
					       *c->error ? c->error : c->describe(code), advice) };
}

/* The reason may be a page of text, so each run of white space becomes one space. */
static char *with_reason(const char *what, struct bytes reason, const char *advice)
{
	SCOPED(buffer_release) struct buffer line = { 0 };
	const uint8_t *text = reason.data;

	for (size_t i = 0; i < reason.size && line.size <= LONGEST_REASON; i++) {
		if (!text[i] || isspace(text[i]))
			continue;
		if (line.size && (!text[i - 1] || isspace(text[i - 1])))
			buffer_add_byte(&line, ' ');
		buffer_add_byte(&line, text[i]);
	}
	if (line.size > LONGEST_REASON) {
		line.size = utf8_trim(buffer_bytes(&line)).size;
		buffer_add_text(&line, "...");
	}
	return xasprintf("the OTLP server %s%s%s; %s", what, line.size ? ": " : "",
			 buffer_text(&line), advice);
}

/* OTLP prescribes a Status message, but Pyroscope, proxies and a Collector's router send text. */
static struct bytes reason_for_status(const struct otlp_client *c)
{
	struct bytes body = buffer_bytes(&c->response);
	const char *type = NULL;

	c->get(c->handle, CURLINFO_CONTENT_TYPE, &type);
	if (type && strcasestr(type, "protobuf"))
		return protobuf_bytes(body, MESSAGE_TEXT);
	return body;
}

static struct otlp_answer judge_success(struct bytes response)
{
	struct bytes partial = protobuf_bytes(response, RESPONSE_PARTIAL_SUCCESS);
	struct bytes reason = protobuf_bytes(partial, MESSAGE_TEXT);

	if (protobuf_uint(partial, PARTIAL_REJECTED))
		return (struct otlp_answer){ OTLP_PARTLY_ACCEPTED, 0,
					     with_reason("rejected part of a batch", reason,
							 "see its log") };
	if (reason.size)
		return (struct otlp_answer){ OTLP_ACCEPTED, 0,
					     with_reason("has a warning", reason, "see its log") };
	return (struct otlp_answer){ .outcome = OTLP_ACCEPTED };
}

static const char *advice_for(long status)
{
	if (status == 401 || status == 403)
		return "put its credentials in OTEL_EXPORTER_OTLP_HEADERS";
	if (status == 404 || status / 100 == 3)
		return "check the URL; a Collector needs a pipeline for profiles and --feature-gates=service.profilesSupport";
	if (status == 413)
		return "lower --otlp-interval";
	return "check that the server accepts OTLP 1.10 profiles";
}

static struct otlp_answer judge_status(const struct otlp_client *c, long status)
{
	bool is_busy = status == 429 || (status >= 502 && status <= 504);
	SCOPED(drop_memory) char *what = xasprintf("answered %ld", status);
	curl_off_t wait_s = 0;

	if (status / 100 == 2)
		return judge_success(buffer_bytes(&c->response));
	c->get(c->handle, CURLINFO_RETRY_AFTER, &wait_s);
	return (struct otlp_answer){
		.outcome = is_busy ? OTLP_BUSY : OTLP_REJECTED,
		.retry_after_ns = wait_s > 0 ? MIN(wait_s, LONGEST_RETRY_AFTER_S) * NS_PER_S : 0,
		.problem = with_reason(what, reason_for_status(c),
				       is_busy ? "if this continues, lower -F or --otlp-max-series"
					       : advice_for(status)),
	};
}

struct otlp_answer otlp_client_post(struct otlp_client *c, struct bytes body)
{
	long status = 0;

	c->response.size = 0;
	c->set(c->handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)body.size);
	c->set(c->handle, CURLOPT_POSTFIELDS, body.data);

	CURLcode code = c->perform(c->handle);

	/* If a final HTTP status arrived, go by that, even if the rest of the transfer failed. */
	c->get(c->handle, CURLINFO_RESPONSE_CODE, &status);
	return code && status < 200 ? judge_failure(c, code) : judge_status(c, status);
}
