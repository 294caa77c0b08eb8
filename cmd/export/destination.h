/* Where an export goes: a file or a folder that appears whole or not at all, or a stream. */
#pragma once

#include "cmd/view/input.h"
#include "lib/base/folder.h"
#include "lib/base/output.h"
#include "lib/export/export.h"

/* Start with a zeroed one. Until it is released, a fatal signal removes what is unfinished. */
struct destination {
	struct output file;
	struct folder folder;
};

/* It needs only the job's format and path, so that it can fail before the inputs are read. */
struct error *destination_open(struct destination *destination, const struct export_job *job,
			       const struct input_settings *inputs);
struct error *destination_write(struct destination *destination, struct export_job *job);
void destination_release(struct destination *destination);
