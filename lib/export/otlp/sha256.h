/* SHA-256, as FIPS 180-4 defines it. */
#pragma once

#include "lib/base/cursor.h"

enum {
	SHA256_SIZE = 32
};

void sha256(struct bytes message, uint8_t digest[SHA256_SIZE]);
