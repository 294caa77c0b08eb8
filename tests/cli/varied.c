/*
 * Usage: varied [HOST]         writes the recording below to standard output
 *        varied --send URL N   sends its samples N times, and prints what became of them
 *
 * The tables are reset before each row, so the same numbers mean something else in each.
 */
#include "lib/base/units.h"
#include "lib/export/otlp/stream.h"
#include "lib/file/writer.h"
#include "lib/profile/fieldset.h"
#include "tests/unit/synthetic.h"

#include <inttypes.h>

#define START_NS (100 * NS_PER_S)
#define START_WALL_NS (1700000000 * NS_PER_S)
#define AWKWARD "a <b>&\"\\;\n\033[2J\xc3"

/* clang-format off */
#define TEXT(key, text) { { key, sizeof(key) - 1 }, VALUE_TEXT, 0, { text, sizeof(text) - 1 }, false }
#define NUMBER(key, kind, bits) { { key, sizeof(key) - 1 }, kind, bits, { 0 }, false }

enum { CLOCK, MARKER, REQUEST, LOCK };

static const struct varied_row {
	uint32_t event, tid, cpu;
	uint64_t at_ms, count, period; /* the samples are a millisecond apart */
	const char *stack;
	struct field labels[4], arguments[4];
	enum stack_end stack_end;
	enum labels_state labels_state;
} rows[] = {
	{ CLOCK, 10, 0, 11, 3, NS_PER_MS, "main;parse",
	  .labels = { TEXT("tenant", "acme"), NUMBER("shard", VALUE_SIGNED, 0) } },
	{ CLOCK, 10, 1, 14, 2, NS_PER_MS, "main;parse;lex",
	  .labels = { TEXT("tenant", "acme"), NUMBER("shard", VALUE_SIGNED, 0) } },
	{ MARKER, 10, 1, 16, 1, 1, "main;order",
	  .arguments = { TEXT("item", "tea"), NUMBER("price", VALUE_FLOAT, 0x4004000000000000),
			 NUMBER("struct", VALUE_HEX, 255), NUMBER("gone", VALUE_NULL, 0) } },
	{ REQUEST, 10, 1, 18, 1, NS_PER_MS, "main;retry", .labels = { TEXT("tenant", "inner") } },
	{ REQUEST, 10, 1, 20, 1, 10 * NS_PER_MS, "main;serve", .labels = { TEXT("tenant", "acme") } },
	{ LOCK, 10, 1, 22, 1, 3 * NS_PER_MS, .stack = "main;lock" },
	{ CLOCK, 10, 0, 31, 4, NS_PER_MS, "main;render",
	  .labels = { TEXT("tenant", "globex"), NUMBER("shard", VALUE_SIGNED, -7),
		      TEXT("trace_id", "30313233343536373839616263646566"),
		      TEXT("span_id", "7370616e7370616e") } },
	{ CLOCK, 11, 0, 41, 1, 20 * NS_PER_MS, "lost;deep", .stack_end = STACK_CUT,
	  .labels_state = LABELS_UNREAD },
	{ CLOCK, 12, 0, 51, 2, NS_PER_MS, "main;f<a &\"\\>\n\033[2J\xc3",
	  .labels = { TEXT("tenant", AWKWARD), TEXT("a b\033", ""), TEXT("a.b.", "\xe6\x8e\x83"),
		      NUMBER("trace_id", VALUE_UNSIGNED, UINT64_MAX) } },
};
/* clang-format on */

static void describe(struct profile *profile, const char *host)
{
	profile_init(profile);
	profile->target = xstrdup("varied " AWKWARD);
	profile->host = xstrdup(host);
	profile->kernel = xstrdup("6.1");
	profile->start_ns = START_NS;
	profile->end_ns = START_NS + 60 * NS_PER_MS;
	profile->start_wall_ns = START_WALL_NS;
	synthetic_add_event(profile, "cpu-clock", "ns");
	synthetic_add_event(profile, "%shop:order", "hits");
	synthetic_add_event(profile, "request", "ns");
	synthetic_add_event(profile, "lock", "ns");
	profile->events.items[CLOCK].sampling.frequency = 1000;
	profile->events.items[MARKER].kind = PROFILE_PROBE;
	profile->events.items[REQUEST].kind = profile->events.items[LOCK].kind = PROFILE_SPAN;
}

static field_list list_of(const struct field fields[4])
{
	field_list list = { .items = (struct field *)fields };

	while (list.count < 4 && fields[list.count].key.size)
		list.count++;
	return list;
}

static struct error *give_row(struct sample_sink *sink, struct tables *tables,
			      const struct varied_row *row)
{
	const char *const names[] = { "api", "worker", AWKWARD };
	field_list labels = list_of(row->labels), arguments = list_of(row->arguments);
	struct sample sample = {
		.period = row->period,
		.context = { .event = row->event,
			     .thread = synthetic_thread(tables, 10, row->tid, names[row->tid - 10]),
			     .cpu = row->cpu,
			     .stack = synthetic_stack(tables, row->stack),
			     .stack_end = row->stack_end,
			     .labels_state = row->labels_state },
		.arguments = fieldset_add_arguments(tables, &arguments),
	};

	fieldset_add_labels(tables, &labels, &sample.context);
	for (uint64_t i = 0; i < row->count; i++) {
		sample.time_ns = START_NS + (row->at_ms + i) * NS_PER_MS;
		TRY(sink->take(sink, &sample));
	}
	return NULL;
}

static struct error *write_rows(struct profile *profile)
{
	SCOPED(drop_writer) struct writer *writer = NULL;

	TRY(writer_open(STDOUT_FILENO, profile, &writer));
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		TRY(writer_forget(writer));
		TRY(give_row(writer_sink(writer), &profile->tables, &rows[i]));
	}
	profile->finished = true;
	return writer_flush(writer);
}

/* Prints "queued" once every sample has been handed to the sender. */
static struct error *send_rows(struct profile *profile, const char *url, uint64_t rounds)
{
	SCOPED(object_store_release) struct object_store objects = { 0 };
	SCOPED(otlp_stream_release) struct otlp_stream stream = { 0 };
	struct otlp_tally tally;

	TRY(otlp_stream_open(&stream, &(struct otlp_stream_options){ .url = url,
								     .version = "test",
								     .profile = profile,
								     .objects = &objects }));
	profile->finished = true;
	for (size_t i = 0; i < rounds * ARRAY_SIZE(rows); i++) {
		tables_reset(&profile->tables);
		TRY(give_row(&stream.sink, &profile->tables, &rows[i % ARRAY_SIZE(rows)]));
		/* The first round is one batch, and after it each row is one. */
		if (i + 1 >= ARRAY_SIZE(rows))
			otlp_stream_advance(&stream, profile->end_ns);
	}
	puts("queued");
	fflush(stdout);
	while ((tally = otlp_sender_poll(stream.sender, &(struct notifier){ 0 })).waiting)
		usleep(10000);
	printf("%" PRIu64 " %" PRIu64 "\n", tally.sent, tally.dropped);
	return NULL;
}

int main(int argc, char **argv)
{
	SCOPED(profile_release) struct profile profile;

	describe(&profile, argc == 2 ? argv[1] : "alpha");

	SCOPED(drop_error)
	struct error *err = argc == 4 ? send_rows(&profile, argv[2], strtoul(argv[3], NULL, 10))
				      : write_rows(&profile);

	if (err)
		fprintf(stderr, "%s\n", err->message);
	return err != NULL;
}
