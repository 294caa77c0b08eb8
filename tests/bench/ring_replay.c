/*
 * Usage: ring_replay PERF.DATA
 * Deals the samples of a recording out to 256 CPUs, and passes them through the recorder's stages
 * as the drain thread would: ring by ring, 16 ms at a time. Prints how many samples a second each
 * of the two serial threads could take. The pool's share is not counted against them.
 */
#include "lib/base/units.h"
#include "lib/file/perf/data.h"
#include "lib/file/writer.h"
#include "lib/resolve/resolver.h"

#include <fcntl.h>
#include <stdio.h>

enum {
	CPUS = 256,
	SAMPLES_PER_PASS = CPUS * 16,
	ROUNDS = 8, /* the first warms the caches */
};

static struct {
	struct record_sink loader;
	struct record_preview timer;
	struct resolver *resolver;
	VEC(struct record *) samples;
	struct record_order order;
	uint64_t drain_ns, main_ns, pool_ns, time_ns;
} replay;

static struct error *load(struct record_sink *sink UNUSED, const struct record *record)
{
	if (record->kind == RECORD_SAMPLE)
		vec_push(&replay.samples, record_copy(xmalloc(record_copy_size(record)), record));
	if (record->kind == RECORD_SAMPLE || record->kind == RECORD_EXIT)
		return NULL;
	return resolver_input(replay.resolver)->take(resolver_input(replay.resolver), record);
}

static void time_pool(struct record_preview *timer UNUSED, const struct order_entry *entries,
		      size_t count)
{
	uint64_t start_ns = clock_thread_cpu_ns();

	resolver_preview(replay.resolver)->take(resolver_preview(replay.resolver), entries, count);
	replay.pool_ns += clock_thread_cpu_ns() - start_ns;
}

static struct record_block *next_block(struct record_block *filled)
{
	struct record_block *block = replay.order.spent ?: record_block_new();

	replay.order.spent = block->next;
	block->next = filled;
	return block;
}

/* Each CPU has its own stretch of the recording, so neighbours in time have unlike stacks. */
static struct error *replay_pass(size_t pass)
{
	uint64_t start_ns = clock_thread_cpu_ns();
	struct record_block *blocks = NULL;

	for (size_t i = 0; i < SAMPLES_PER_PASS; i++) {
		size_t cpu = i / 16, tick = pass * 16 + i % 16;
		struct record record =
			*replay.samples.items[(cpu * replay.samples.count / CPUS + tick) %
					      replay.samples.count];

		record.cpu = cpu;
		record.time_ns = replay.time_ns + i % 16 * NS_PER_MS + cpu;
		while (!blocks || !record_block_add(blocks, &record))
			blocks = next_block(blocks);
	}
	replay.time_ns += 16 * NS_PER_MS;
	replay.drain_ns += clock_thread_cpu_ns() - start_ns;
	start_ns = clock_thread_cpu_ns();
	for (struct record_block *next; blocks; blocks = next) {
		next = blocks->next;
		record_order_add(&replay.order, blocks);
	}
	TRY(record_order_flush(&replay.order, replay.time_ns, resolver_input(replay.resolver)));
	replay.main_ns += clock_thread_cpu_ns() - start_ns;
	return NULL;
}

static struct error *run(const char *path)
{
	static struct profile profile;
	static struct object_store objects;
	static struct recording_origin origin;
	static struct stream stream;
	struct perf_data *data = NULL;
	struct writer *writer = NULL;

	profile_init(&profile);
	stream = stream_of_fd(open(path, O_RDONLY));
	TRY(perf_data_open(&stream, -1, &profile, &data));
	origin = perf_data_origin(data);
	objects.origin = &origin;
	TRY(writer_open(open("/dev/null", O_WRONLY), &profile, &writer));
	replay.resolver = resolver_new(&(struct resolver_options){ .profile = &profile,
								   .objects = &objects,
								   .sink = writer_sink(writer),
								   .workers = 2 });
	replay.loader.take = load;
	replay.timer.take = time_pool;
	replay.order.preview = &replay.timer;
	TRY(perf_data_read(data, &replay.loader));

	size_t passes = replay.samples.count / SAMPLES_PER_PASS + 1;

	for (size_t pass = 0; replay.samples.count && pass < ROUNDS * passes; pass++) {
		if (pass == passes)
			replay.drain_ns = replay.main_ns = replay.pool_ns = 0;
		TRY(replay_pass(pass));
	}

	double scale = (double)((ROUNDS - 1) * passes * SAMPLES_PER_PASS) * NS_PER_S;

	printf("{\"drain thread\": %.0f, \"serial stage\": %.0f, \"with its unwinding\": %.0f}\n",
	       scale / (double)replay.drain_ns, scale / (double)(replay.main_ns - replay.pool_ns),
	       scale / (double)replay.main_ns);
	return NULL;
}

int main(int argc, char **argv)
{
	SCOPED(drop_error)
	struct error *err =
		argc == 2 ? run(argv[1]) : error_new(ERROR_USAGE, "name one perf.data file");

	if (err)
		fprintf(stderr, "%s\n", err->message);
	return err != NULL;
}
