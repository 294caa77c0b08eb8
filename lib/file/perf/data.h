/*
 * Reads perf.data from a file, a pipe, or the folder that `perf record --threads` writes.
 *
 * header.c, features.c and events.c parse the header. Records then go from reader.c, which
 * decompresses them, through sorter.c, which puts them in time order, and chains.c, which joins
 * deferred call chains, to the caller's sink. read_ahead.c lets the first part run on another
 * thread.
 */
#pragma once

#include "lib/file/stream.h"
#include "lib/profile/profile.h"
#include "lib/record/order.h"
#include "lib/record/origin.h"
#include "lib/record/record.h"

struct perf_data;

/*
 * Whether these first bytes have a perf.data magic number, even of a variant that we cannot read.
 */
bool perf_data_is_at(struct bytes start);

/*
 * Reads up to the first kernel record, and fills in the profile's events. If the user named a
 * folder, `in` is the file "data" in it and `folder_fd` is the folder. Otherwise `folder_fd` is -1.
 */
struct error *perf_data_open(struct stream *in, int folder_fd, struct profile *profile,
			     struct perf_data **out);

struct recording_origin perf_data_origin(const struct perf_data *data);

/*
 * Passes the records to `sink` in time order, and sets the profile's times and lost counts. Damage
 * and truncation are not errors: the intact records are delivered, and the profile gets a note.
 */
struct error *perf_data_read(struct perf_data *data, struct record_sink *sink);

/* With several workers, one reads and decompresses ahead of the sink. */
void perf_data_use_workers(struct perf_data *data, size_t workers, struct record_preview *preview);

void perf_data_free(struct perf_data *data);
DEFINE_DROP(perf_data, struct perf_data, perf_data_free)
