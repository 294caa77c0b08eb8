/*
 * Writes the events of the JSON trace format; perfetto.c decides which to write.
 *
 * Slices are pairs of "B" and "E" events. With "X" events, a viewer's rounding to microseconds can
 * make a child end after its parent. A pair must not begin and end at the same time, because a
 * viewer that sorts ends before begins would leave it open.
 */
#pragma once

#include "lib/base/json.h"
#include "lib/export/shape.h"

struct perfetto_writer {
	struct export_job *job;
	struct shaper *shaper;
	FILE *out;
	struct json json;
};

/* Where on the timeline an event is. */
struct perfetto_point {
	uint32_t pid, tid;
	uint64_t time_ns;
};

/* These start and end the file. Finishing also releases the writer. */
void perfetto_start(struct perfetto_writer *writer, struct shaper *shaper, FILE *out);
void perfetto_finish(struct perfetto_writer *writer);

/*
 * Begins the slice for one level of a stack. `name` is a string id. If `context` is not NULL, its
 * labels become the slice's arguments.
 */
void perfetto_begin_level(struct perfetto_writer *writer, struct perfetto_point at, uint32_t name,
			  const struct sample_context *context);
void perfetto_end_level(struct perfetto_writer *writer, struct perfetto_point at, uint32_t name,
			struct weight weight);

void perfetto_begin_span(struct perfetto_writer *writer, struct perfetto_point at,
			 const struct timed_sample *span);
void perfetto_end_span(struct perfetto_writer *writer, struct perfetto_point at,
		       const struct timed_sample *span);

/* Writes a whole span that starts at `at` as async events, which get a track of their own. */
void perfetto_add_span_apart(struct perfetto_writer *writer, struct perfetto_point at,
			     const struct timed_sample *span);

void perfetto_add_instant(struct perfetto_writer *writer, struct perfetto_point at,
			  const struct timed_sample *sample);

/* Names a thread and, if it is the main one, its process. */
void perfetto_name_thread(struct perfetto_writer *writer, uint32_t pid, uint32_t tid,
			  struct bytes name);
