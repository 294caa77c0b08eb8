/* What the libFuzzer targets share. Each of the other files here is one, and defines fuzz(). */
#pragma once

#include "cmd/commands.h"
#include "lib/object/store.h"
#include "lib/record/field.h"

void fuzz(struct bytes input);

/* libFuzzer's own. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed);

/* Ends the run, as a finding, unless the condition holds. */
#define REQUIRE(condition) ((condition) ? (void)0 : __builtin_trap())

/* Reads every byte, so that ASan sees a pointer that leads astray. */
void fuzz_touch(struct bytes bytes);
void fuzz_touch_fields(const field_list *fields);

/* A file in memory that holds these bytes until the next call. Its descriptor is at the start. */
struct fuzz_file {
	int fd;
	char path[32];
};

const struct fuzz_file *fuzz_file(struct bytes bytes);

/* The object for the file that is at `path` now. */
struct object *fuzz_object(struct object_store *store, const char *path);

/* Runs one of the commands that read recordings on the input, whose checksum chooses which. */
void fuzz_commands(struct bytes recording);
