#include "cmd/record/forward.h"

#include "cmd/commands.h"
#include "cmd/message.h"
#include "lib/base/units.h"

#include <signal.h>

#define DEFAULT_INTERVAL_NS (5 * NS_PER_S)
#define MAX_FINAL_WAIT_NS (30 * NS_PER_S)

static struct error *set_interval(void *settings, const char *value)
{
	uint64_t *interval_ns = &((struct forward_settings *)settings)->interval_ns;

	if (!parse_duration(value, interval_ns) || !*interval_ns)
		return error_new(ERROR_USAGE,
				 "'%s' is not an interval; give one such as 5s or 500ms", value);
	return NULL;
}

static struct error *set_otlp_detail(void *settings, const char *value)
{
	return otlp_options_set_detail(&((struct forward_settings *)settings)->content, value);
}

static struct error *set_otlp_max_series(void *settings, const char *value)
{
	return otlp_options_set_max_series(&((struct forward_settings *)settings)->content, value);
}

const struct option_def forward_options[] = {
	{ 0, "otlp", "URL",
	  "also send profiles to URL over OTLP/HTTP; 'env' takes the URL from the OTEL_EXPORTER_OTLP_* variables",
	  OPTION_SETS(struct forward_settings, url) },
	{ 0, "otlp-interval", "TIME",
	  "send a batch of OTLP profiles at this interval (default: 5s)",
	  OPTION_CALLS(set_interval) },
	{ 0, "otlp-detail", "LEVEL",
	  "detail of OTLP profiles: compact to stay within Pyroscope's limits (default), or full",
	  OPTION_CALLS(set_otlp_detail), .choices = "compact full" },
	{ 0, "otlp-max-series", "N",
	  "limit compact OTLP profiles to N distinct sets of attributes (default: 1000)",
	  OPTION_CALLS(set_otlp_max_series) },
	{ 0 },
};

struct error *forward_open(struct otlp_stream *stream, const struct forward_settings *settings,
			   const struct live_settings *live, struct session *session)
{
	if (!settings->url && settings->interval_ns)
		return error_new(ERROR_USAGE,
				 "--otlp-interval has nowhere to send; add --otlp URL");
	if (!settings->url && otlp_options_are_given(&settings->content))
		return error_new(ERROR_USAGE, "%s has nowhere to send; add --otlp URL",
				 settings->content.detail ? "--otlp-detail" : "--otlp-max-series");
	if (!settings->url)
		return NULL;
	if (live->unwind_later)
		return error_new(
			ERROR_USAGE,
			"--otlp needs stacks to be unwound while recording; leave out '--unwind later'");

	struct otlp_stream_options options = {
		.url = settings->url,
		.program = live->command && !target_is_named(&live->target) ? *live->command : NULL,
		.version = PROF_VERSION,
		.interval_ns = settings->interval_ns ?: DEFAULT_INTERVAL_NS,
		.content = settings->content,
		.notifier = &warning_notifier,
		.profile = &session->profile,
		.objects = &session->objects,
	};

	TRY(otlp_options_settle(&options.content, OTLP_DETAIL_COMPACT));
	return otlp_stream_open(stream, &options);
}

struct error *forward_take(struct otlp_stream *stream, const struct sample *sample)
{
	return stream->sender ? stream->sink.take(&stream->sink, sample) : NULL;
}

void forward_poll(struct otlp_stream *stream)
{
	if (!stream->sender)
		return;
	otlp_stream_advance(stream, clock_now_ns());
	otlp_sender_poll(stream->sender, &warning_notifier);
}

/* Waits up to 10 ms for a signal that asks prof to stop. session_open() has blocked them all. */
static bool wait_for_interrupt(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGQUIT);
	return sigtimedwait(&set, NULL, &(struct timespec){ .tv_nsec = 10 * NS_PER_MS }) > 0;
}

static struct otlp_tally await_delivery(struct otlp_stream *stream, bool quiet)
{
	struct otlp_tally tally;

	otlp_sender_close(stream->sender,
			  MIN(stream->endpoint.timeout_ms * NS_PER_MS, MAX_FINAL_WAIT_NS));
	for (unsigned int round = 1;
	     (tally = otlp_sender_poll(stream->sender, &warning_notifier)).waiting; round++) {
		if (wait_for_interrupt())
			otlp_sender_close(stream->sender, 0);
		if (round % 25 == 0 && !quiet)
			progress("sending the last %s sample%s (Ctrl-C gives up)",
				 format_count(tally.waiting).text, plural(tally.waiting));
	}
	progress_clear();
	return tally;
}

void forward_finish(struct otlp_stream *stream, bool quiet)
{
	if (!stream->sender)
		return;

	struct otlp_tally tally = await_delivery(stream, quiet);
	SCOPED(buffer_release) struct buffer text = { 0 };

	buffer_printf(&text, "%s sample%s sent over OTLP, %s dropped",
		      format_count(tally.sent).text, plural(tally.sent),
		      format_count(tally.dropped).text);
	if (tally.in_doubt)
		buffer_printf(&text, ", %s in batches that were partly rejected",
			      format_count(tally.in_doubt).text);
	if (tally.dropped || tally.in_doubt)
		notify(&warning_notifier,
		       "%s; to send them later, use 'prof export --format otlp' on the recording",
		       buffer_text(&text));
	else if (!quiet)
		message("%s", buffer_text(&text));
}
