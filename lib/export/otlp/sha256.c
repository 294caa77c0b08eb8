#include "lib/export/otlp/sha256.h"

#include "lib/base/buffer.h"

#include <endian.h>

enum {
	BLOCK_SIZE = 64,
	ROUNDS = 64,
	STATE_WORDS = 8,
};

/* The fractional parts of the cube roots of the first primes. */
static const uint32_t round_constants[ROUNDS] = {
	0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4,
	0xab1c5ed5, 0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe,
	0x9bdc06a7, 0xc19bf174, 0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f,
	0x4a7484aa, 0x5cb0a9dc, 0x76f988da, 0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7,
	0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967, 0x27b70a85, 0x2e1b2138, 0x4d2c6dfc,
	0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85, 0xa2bfe8a1, 0xa81a664b,
	0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070, 0x19a4c116,
	0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
	0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7,
	0xc67178f2,
};

static uint32_t rotate_right(uint32_t word, unsigned int bits)
{
	return word >> bits | word << (32 - bits);
}

static void expand_block(const uint8_t *block, uint32_t schedule[ROUNDS])
{
	memcpy(schedule, block, BLOCK_SIZE);
	for (size_t i = 0; i < 16; i++)
		schedule[i] = be32toh(schedule[i]);
	for (size_t i = 16; i < ROUNDS; i++) {
		uint32_t x = schedule[i - 15], y = schedule[i - 2];

		schedule[i] = schedule[i - 16] + schedule[i - 7] +
			      (rotate_right(x, 7) ^ rotate_right(x, 18) ^ x >> 3) +
			      (rotate_right(y, 17) ^ rotate_right(y, 19) ^ y >> 10);
	}
}

static void compress_block(const uint8_t *block, uint32_t state[STATE_WORDS])
{
	uint32_t schedule[ROUNDS], v[STATE_WORDS]; /* the standard's variables a to h */

	expand_block(block, schedule);
	memcpy(v, state, sizeof(v));
	for (size_t i = 0; i < ROUNDS; i++) {
		uint32_t a = v[0], e = v[4];
		uint32_t choice = (e & v[5]) ^ (~e & v[6]);
		uint32_t majority = (a & v[1]) ^ (a & v[2]) ^ (v[1] & v[2]);
		uint32_t t1 = v[7] +
			      (rotate_right(e, 6) ^ rotate_right(e, 11) ^ rotate_right(e, 25)) +
			      choice + round_constants[i] + schedule[i];
		uint32_t t2 =
			(rotate_right(a, 2) ^ rotate_right(a, 13) ^ rotate_right(a, 22)) + majority;

		memmove(v + 1, v, sizeof(v) - sizeof(*v));
		v[4] += t1;
		v[0] = t1 + t2;
	}
	for (size_t i = 0; i < STATE_WORDS; i++)
		state[i] += v[i];
}

void sha256(struct bytes message, uint8_t digest[SHA256_SIZE])
{
	/* The fractional parts of the square roots of the first primes. */
	uint32_t state[STATE_WORDS] = { 0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
					0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19 };
	uint64_t bits = htobe64(8 * (uint64_t)message.size);
	SCOPED(buffer_release) struct buffer padded = { 0 };

	buffer_add(&padded, message.data, message.size);
	buffer_add_byte(&padded, 0x80);
	while ((padded.size + sizeof(bits)) % BLOCK_SIZE)
		buffer_add_byte(&padded, 0);
	buffer_add(&padded, &bits, sizeof(bits));
	for (size_t at = 0; at < padded.size; at += BLOCK_SIZE)
		compress_block(padded.data + at, state);
	for (size_t i = 0; i < STATE_WORDS; i++)
		state[i] = htobe32(state[i]);
	memcpy(digest, state, SHA256_SIZE);
}
