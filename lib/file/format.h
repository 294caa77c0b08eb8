/* The constants of prof.data. Documentation/prof-data.adoc is its specification. */
#pragma once

#include "lib/base/buffer.h"

#define FILE_MAGIC "PROFDATA"
#define CHUNK_MAGIC "PRFC"

enum {
	FORMAT_VERSION = 3,
	FILE_HEADER_SIZE = 16,
	CHUNK_HEADER_SIZE = 24,
	LARGEST_CHUNK = 64 << 20,    /* stored or unpacked */
	MAX_TABLE_ENTRIES = 1 << 23, /* between two CHUNK_FORGET chunks, which reset the tables */
	MAX_EVENTS = 4096,
	MAX_CPUS = 1 << 16,
	MODULE_IS_INTERPRETER = 64, /* added to a module's kind */
};

enum chunk_kind {
	CHUNK_HEAD = 1,
	CHUNK_DATA = 2,
	CHUNK_FORGET = 3,
	CHUNK_NAMES = 4,
};

/* A payload is a run of sections. The tables come in this order, each using only earlier ones. */
enum section_kind {
	SECTION_STRINGS = 1,
	SECTION_MODULES,
	SECTION_FUNCTIONS,
	SECTION_FRAMES,
	SECTION_STACKS,
	SECTION_THREADS,
	SECTION_SETS,
	SECTION_LAYOUTS,
	SECTION_TABLES_END,
	SECTION_RUN = 32,
	SECTION_EVENT,
	SECTION_SAMPLES,
	SECTION_STATUS,
	SECTION_NOTE,
	SECTION_NAMES_FOLLOW,
	SECTION_LATE_NAMES, /* written up to version 2 */
	SECTION_LATE_LINES, /* the same, with line tables */
};

/* Sections store each field in a column of its own, because similar values compress better. */
enum {
	TABLE_COLUMNS = 2
};

enum sample_column {
	COLUMN_TIME,
	COLUMN_EVENT,
	COLUMN_THREAD,
	COLUMN_CPU,
	COLUMN_PERIOD,
	COLUMN_STACK,
	COLUMN_STATE,
	COLUMN_LABELS,
	COLUMN_ARGUMENTS,
	COLUMN_EXTRA,
	SAMPLE_COLUMNS,
};

enum {
	STATE_LABELS_MASK = 3,
	STATE_HAS_PAYLOAD = 1 << 2,
	STATE_HAS_RAW = 1 << 3,
};

/*
 * Writes a table id. Most ids refer to an entry that was just added, slightly above the highest id
 * in the column so far. Those are stored as the distance from that id, with the low bit set,
 * because the distances repeat and so compress well. Any other id is stored as it is, shifted left
 * by one.
 */
static inline void reference_put(struct buffer *out, uint32_t *highest, uint32_t id)
{
	buffer_add_varint(out,
			  id > *highest ? (uint64_t)(id - *highest) << 1 | 1 : (uint64_t)id << 1);
	*highest = MAX(*highest, id);
}

static inline uint64_t reference_get(struct cursor *c, uint64_t *highest)
{
	uint64_t stored = cursor_varint(c);

	return stored & 1 ? *highest += stored >> 1 : stored >> 1;
}
