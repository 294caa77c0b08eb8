/* The arguments of the heap's samples. */
#pragma once

#define SIZE_ARGUMENT "size"

/* A number that ties a sample of PROFILE_HEAP_FREE to the allocation. */
#define BLOCK_ARGUMENT "block"
