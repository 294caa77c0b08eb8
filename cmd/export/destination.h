/*
 * The output of an export: a stream, or a file or folder. The last two are written under a
 * temporary name and renamed at the end, so that they appear complete or not at all.
 */
#pragma once

#include "cmd/view/input.h"
#include "lib/base/folder.h"
#include "lib/base/output.h"
#include "lib/export/export.h"

/* Zero-initialise it. Until it is released, a fatal signal removes the temporary output. */
struct destination {
	struct output file;
	struct folder folder;
};

/* Uses only the job's format and path, so call it before reading the inputs, to fail early. */
struct error *destination_open(struct destination *destination, const struct export_job *job,
			       const struct input_settings *inputs);
struct error *destination_write(struct destination *destination, struct export_job *job);
void destination_release(struct destination *destination);
