/*
 * Writes the events of the JSON trace format; perfetto.c decides which there are.
 *
 * Slices are pairs of begin and end events: with "X" events, a reader's rounding of microseconds
 * can make a child end after its parent. No pair may have one time, as a reader that sorts ends
 * before begins would leave it open.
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

/* One level of a stack, named by a string. With a `context`, it shows the labels of that. */
void perfetto_begin_level(struct perfetto_writer *writer, struct perfetto_point at, uint32_t name,
			  const struct sample_context *context);
void perfetto_end_level(struct perfetto_writer *writer, struct perfetto_point at, uint32_t name,
			struct weight weight);

void perfetto_begin_span(struct perfetto_writer *writer, struct perfetto_point at,
			 const struct timed_sample *span);
void perfetto_end_span(struct perfetto_writer *writer, struct perfetto_point at,
		       const struct timed_sample *span);

/* A whole span that starts there, on a track of its own. */
void perfetto_add_span_apart(struct perfetto_writer *writer, struct perfetto_point at,
			     const struct timed_sample *span);

void perfetto_add_instant(struct perfetto_writer *writer, struct perfetto_point at,
			  const struct timed_sample *sample);

/* Names a thread and, if it is the main one, its process. */
void perfetto_name_thread(struct perfetto_writer *writer, uint32_t pid, uint32_t tid,
			  struct bytes name);
