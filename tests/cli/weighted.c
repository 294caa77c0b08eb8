/*
 * Writes a recording whose every figure is known to standard output. It starts at 100 s.
 *
 *   time          event   thread          CPU  stack             samples  period
 *   101 to 102 s  cycles  api 10/10       0    main;parse;light  100      1
 *   103 s         cycles  worker 10/11    1    main;heavy        1        1000
 *   104 to 105 s  faults  loader 20/20    0    main;light        10       7
 */
#include "lib/base/units.h"
#include "lib/file/writer.h"
#include "tests/unit/synthetic.h"

static const struct batch {
	uint64_t start_s;
	uint32_t event, pid, tid, cpu;
	const char *comm, *stack;
	uint64_t count, period;
} batches[] = {
	{ 101, 0, 10, 10, 0, "api", "main;parse;light", 100, 1 },
	{ 103, 0, 10, 11, 1, "worker", "main;heavy", 1, 1000 },
	{ 104, 1, 20, 20, 0, "loader", "main;light", 10, 7 },
};

static struct error *write_batch(struct sample_sink *sink, struct tables *tables,
				 const struct batch *b)
{
	struct sample sample = {
		.period = b->period,
		.context = { .event = b->event,
			     .thread = synthetic_thread(tables, b->pid, b->tid, b->comm),
			     .cpu = b->cpu,
			     .stack = synthetic_stack(tables, b->stack) },
	};

	for (uint64_t i = 0; i < b->count; i++) {
		sample.time_ns = b->start_s * NS_PER_S + i * NS_PER_S / b->count;
		TRY(sink->take(sink, &sample));
	}
	return NULL;
}

static struct error *write_recording(struct profile *profile)
{
	SCOPED(drop_writer) struct writer *writer = NULL;

	TRY(writer_open(STDOUT_FILENO, profile, &writer));
	for (size_t i = 0; i < ARRAY_SIZE(batches); i++)
		TRY(write_batch(writer_sink(writer), &profile->tables, &batches[i]));
	profile->finished = true;
	return writer_flush(writer);
}

int main(void)
{
	SCOPED(profile_release) struct profile profile;

	profile_init(&profile);
	profile.target = xstrdup("weighted");
	profile.host = xstrdup("host");
	profile.kernel = xstrdup("6.1");
	profile.start_ns = 100 * NS_PER_S;
	profile.end_ns = 105 * NS_PER_S;
	synthetic_add_event(&profile, "cycles", "cycles");
	synthetic_add_event(&profile, "faults", "faults");

	SCOPED(drop_error) struct error *err = write_recording(&profile);

	if (err)
		fprintf(stderr, "%s\n", err->message);
	return err != NULL;
}
