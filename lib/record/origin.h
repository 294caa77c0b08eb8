/* Where and when records were made that are not being captured now. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct recording_origin {
	uint16_t machine;    /* EM_..., or 0 if it is one that we have no number for */
	bool other_host;     /* it is known to be from a machine of another name */
	bool this_system;    /* it is known to be from this machine and kernel release */
	bool monotonic;	     /* its times are CLOCK_MONOTONIC's */
	uint64_t written_ns; /* on the wall clock; a file changed later is not the one that ran */
	uint32_t owner;	     /* the user who owns the recording */
};
