/* The source that reads perf.data: a file, a pipe, or the folder of `perf record --threads`. */
#pragma once

#include "lib/file/stream.h"
#include "lib/profile/profile.h"
#include "lib/record/origin.h"
#include "lib/record/record.h"

struct perf_data;

/* Whether input that starts with these bytes is perf's, of a kind that we can read or not. */
bool perf_data_is_at(struct bytes start);

/*
 * Reads as far as the first of the kernel's records, and fills in the profile's events. `folder_fd`
 * is the folder that was named if `in` is the file "data" in it, and else -1.
 */
struct error *perf_data_open(struct stream *in, int folder_fd, struct profile *profile,
			     struct perf_data **out);

struct recording_origin perf_data_origin(const struct perf_data *data);

/*
 * Gives `sink` the records in time order, and the profile its times and losses. Damage and a
 * missing end are not errors: what is whole is delivered, and the profile gets a note.
 */
struct error *perf_data_read(struct perf_data *data, struct record_sink *sink);

void perf_data_free(struct perf_data *data);
DEFINE_DROP(perf_data, struct perf_data, perf_data_free)
