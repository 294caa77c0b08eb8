/* Where and when a recording was made. Live runs have no origin. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct recording_origin {
	uint16_t machine;    /* EM_..., or 0 if the architecture is unknown */
	bool other_host;     /* known to come from a machine with another host name */
	bool this_system;    /* known to come from this machine and kernel release */
	bool monotonic;	     /* timestamps are CLOCK_MONOTONIC */
	uint64_t written_ns; /* wall-clock time; a binary modified later is not the one that ran */
	uint32_t owner;	     /* the user who owns the recording */
};
