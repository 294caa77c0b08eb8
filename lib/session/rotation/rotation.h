/*
 * Writes a live run as pieces that each stand alone: with --rotate to files, and with --last to the
 * flight recorder's memory. A piece ends between two samples, where the tables are reset.
 */
#pragma once

#include "lib/file/writer.h"
#include "lib/profile/piece.h"
#include "lib/query/trigger.h"
#include "lib/session/rotation/flight.h"
#include "lib/session/session.h"

struct rotation_settings {
	bool rotates; /* on SIGUSR2, and by one of the next two if that is not 0 */
	uint64_t every_ns, every_bytes;
	struct series_limits keep;
	uint64_t last_ns;
	struct triggers triggers;
};

static inline bool rotation_is_wanted(const struct rotation_settings *settings)
{
	return settings->rotates || settings->last_ns;
}

/* Start with a zeroed one. It must not move once it is open. */
struct rotation {
	struct sample_sink sink;
	struct rotation_settings *settings;
	struct session *session;
	struct series series;
	struct flight flight;
	struct piece piece;
	struct writer *writer;
	int memory_fd;	  /* with --last, of the current piece */
	uint64_t due_ns;  /* when the current file is to end, or 0 */
	uint64_t next_ns; /* the next multiple of `every_ns` */
	uint64_t bytes;	  /* of the finished pieces */
	uint64_t flushed_ns;
};

/* Call it between session_open() and session_start(). `remarks` is told of each dump. */
struct error *rotation_open(struct rotation *rotation, struct rotation_settings *settings,
			    const char *path, struct session *session, struct notifier remarks);

/* Call it after each session_poll(). After the last one, it completes the files. */
struct error *rotation_poll(struct rotation *rotation);

void rotation_release(struct rotation *rotation);
