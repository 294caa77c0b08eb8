/* Private to lib/file: encodes and decodes sample sections, with a column for each field. */
#pragma once

#include "lib/file/entries.h"
#include "lib/profile/profile.h"

/* Zeroed means empty. */
struct sample_encoder {
	struct buffer columns[SAMPLE_COLUMNS];
	uint32_t highest[SAMPLE_COLUMNS];
	uint64_t count;
	uint64_t last_time_ns;
};

void sample_encoder_add(struct sample_encoder *encoder, const struct sample *sample);
size_t sample_encoder_size(const struct sample_encoder *encoder);

/* Appends the body of a section with the samples so far, and starts afresh. */
void sample_encoder_finish(struct sample_encoder *encoder, struct buffer *out);
void sample_encoder_release(struct sample_encoder *encoder);

struct sample_decoder {
	struct cursor columns[SAMPLE_COLUMNS];
	uint64_t highest[SAMPLE_COLUMNS];
	uint64_t left;
	uint64_t time_ns;
	struct raw_stack raw;
};

void sample_decoder_init(struct sample_decoder *decoder, struct cursor *body);

/*
 * Call it only while `left` is not 0. Returns false if the bytes are malformed. Sets
 * numbers->missed if the sample refers to a table entry that was lost to damage.
 */
bool sample_decoder_next(struct sample_decoder *decoder, struct renumbering *numbers,
			 struct sample *out);
