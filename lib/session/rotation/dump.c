#include "lib/session/rotation/dump.h"

#include "lib/file/writer.h"
#include "lib/query/merge.h"
#include "lib/session/replay.h"

struct joiner {
	struct sample_sink sink;
	struct dump *dump;
	struct profile whole;
	struct merger merger;
	struct writer *writer;
	struct object_store objects; /* for stacks that were kept with --unwind later */
};

static void joiner_release(struct joiner *j)
{
	writer_free(j->writer);
	merger_release(&j->merger);
	object_store_release(&j->objects);
	profile_release(&j->whole);
}

/* The head of the file comes from the first segment, once its events are known. */
static struct error *open_file(struct joiner *j, const struct profile *first)
{
	struct series *series = j->dump->series;
	struct profile *whole = &j->whole;

	if (j->writer)
		return NULL;
	whole->target = whole->target ?: xstrdup(first->target);
	whole->host = whole->host ?: xstrdup(first->host);
	whole->kernel = whole->kernel ?: xstrdup(first->kernel);
	whole->run_start_ns = first->run_start_ns;
	whole->end_ns = whole->start_ns = first->start_ns;
	whole->start_wall_ns = first->start_wall_ns;
	whole->finished = false;
	TRY(series_start_file(series, whole->start_wall_ns));
	j->dump->path = xstrdup(series->current.path);
	return writer_open_with(
		&(struct writer_options){ series->current.fd, whole, whole, series }, &j->writer);
}

static struct error *joiner_take(struct sample_sink *sink, const struct sample *sample)
{
	struct joiner *j = CONTAINER_OF(sink, struct joiner, sink);

	TRY(open_file(j, j->merger.part));
	j->dump->samples += !profile_event_is_hidden(&j->whole.events.items[sample->context.event]);
	return writer_sink(j->writer)->take(writer_sink(j->writer), sample);
}

static struct error *add_segment(struct joiner *j, const struct segment *segment)
{
	SCOPED(drop_memory) char *path = xasprintf("/proc/self/fd/%d", segment->fd);
	SCOPED(profile_release) struct profile part;

	profile_init(&part);
	merger_begin(&j->merger, &part);
	TRY(replay_recording(&(struct replay_request){ .path = path,
						       .profile = &part,
						       .objects = &j->objects,
						       .sink = &j->merger.input,
						       .stats = &(struct work_stats){ 0 },
						       .bytes_read = &(uint64_t){ 0 } }));
	merger_end(&j->merger, NULL);
	TRY(open_file(j, &part));
	j->whole.end_ns = part.end_ns;
	j->whole.exit_status = part.exit_status;
	return writer_should_forget(j->writer) ? writer_forget(j->writer) : NULL;
}

static struct error *join(struct dump *dump)
{
	SCOPED(joiner_release) struct joiner j = { .sink = { joiner_take }, .dump = dump };

	profile_init(&j.whole);
	merger_init(&j.merger, &j.whole, &j.sink);
	vec_for(segment, &dump->segments)
		TRY(add_segment(&j, segment));
	j.whole.finished = true;
	TRY(writer_flush(j.writer));
	dump->bytes = writer_size(j.writer);
	dump->length_ns = j.whole.end_ns - j.whole.start_ns;
	series_end_file(dump->series, j.whole.start_wall_ns + dump->length_ns);
	return NULL;
}

static void *run(void *argument)
{
	struct dump *dump = argument;

	dump->error = join(dump);
	dump->is_done = true;
	return NULL;
}

struct error *dump_start(struct dump *dump, struct series *series, segment_list *segments)
{
	free(dump->path);
	*dump = (struct dump){ .series = series, .segments = *segments };

	int errnum = thread_start(&dump->thread, "prof-dump", run, dump);

	if (errnum) {
		*dump = (struct dump){ 0 };
		return error_from_errno(errnum, "cannot start a thread");
	}
	*segments = (segment_list){ 0 };
	return NULL;
}

struct error *dump_finish(struct dump *dump)
{
	if (!dump->series)
		return NULL;
	pthread_join(dump->thread, NULL);
	dump->series = NULL;
	segments_release(&dump->segments);
	/* A failure to write is reported by the sink, inside the reading of a segment. */
	if (dump->error && dump->error->errnum) {
		int errnum = dump->error->errnum;

		error_free(MOVE(dump->error));
		return error_from_errno(errnum, "writing failed");
	}
	return MOVE(dump->error);
}

void segments_release(segment_list *segments)
{
	vec_for(segment, segments)
		close(segment->fd);
	vec_release(segments);
}
