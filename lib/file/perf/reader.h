/*
 * Private to lib/file/perf: reads the records of one file in order, and decompresses those that
 * `perf record -z` packed into PERF_RECORD_COMPRESSED records.
 *
 * A PERF_SAMPLE_STACK_USER dump always takes its full size in the file, though often little of it
 * is used, and the used size (dyn_size) comes after it. So a large sample in a seekable file is
 * read sparsely: first its two ends, and then only the used part of the hole between them.
 */
#pragma once

#include "lib/file/stream.h"
#include "lib/record/record.h"

#include <zstd.h>

/* The record types that perf adds to the kernel's: its enum perf_user_event_type. */
enum perf_user_record_type {
	USER_RECORD_ATTR = 64,
	USER_RECORD_TRACING_DATA = 66,
	USER_RECORD_BUILD_ID = 67,
	USER_RECORD_END_OF_ROUND = 68,
	USER_RECORD_AUXTRACE_INFO = 70,
	USER_RECORD_AUXTRACE = 71,
	USER_RECORD_EVENT_UPDATE = 78,
	USER_RECORD_FEATURE = 80,
	USER_RECORD_COMPRESSED = 81,
	USER_RECORD_COMPRESSED2 = 83,
};

struct perf_reader {
	struct stream *in;
	uint64_t end; /* the offset where the records end, unless the input ends sooner */
	bool ended;
	bool is_cut;	 /* it ended inside a record */
	bool is_damaged; /* it ended at bytes that are not a valid record */

	ZSTD_DCtx *zstd; /* all compressed records are parts of one zstd stream */
	ZSTD_inBuffer packed;
	bool may_have_output;
	struct buffer unpacked;
	size_t unpacked_at;

	/* The latest record, if it is a large sample whose middle has yet to be read. */
	struct buffer sparse;
	uint64_t sparse_offset;
	size_t hole_start;
	bool was_deep;	   /* then the next stack will probably need a read of its own anyway */
	size_t stack_left; /* the bytes at the end of its stack copy that are still unread */
};

static inline struct perf_reader perf_reader_of(struct stream *in, uint64_t end)
{
	return (struct perf_reader){ .in = in, .end = end };
}

/*
 * Sets `out` to the next record, including its header, or to empty at the end. It is valid until
 * the next read from the reader or its stream. Until perf_reader_decode() is called, only the first
 * kilobyte of a sample is sure to have been read.
 */
struct error *perf_reader_next(struct perf_reader *reader, struct bytes *out);

/*
 * Decodes the latest record. One that does not match `layout` gives an ERROR_CORRUPT error. If this
 * sets `stack_left`, perf_reader_finish_stack() must complete each copy of the sample's stack.
 */
struct error *perf_reader_decode(struct perf_reader *reader, struct bytes bytes,
				 const struct record_layout *layout, struct record *out);

struct error *perf_reader_finish_stack(const struct perf_reader *reader, struct bytes copy);

void perf_reader_release(struct perf_reader *reader);
