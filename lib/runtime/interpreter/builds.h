/*
 * Finds one language's interpreter in files and processes, and keeps the `configs` map of its BPF
 * program up to date. That program is loaded only when the first interpreter is found.
 */
#pragma once

#include "lib/runtime/interpreter/interpreter.h"

/* The caller sets the first four members. */
struct builds {
	const struct interpreter *language;
	struct programs *programs; /* NULL if no frames are to be read */
	const variable_labels *variables;
	const struct notifier *notifier;

	struct bpf_object *program;
	struct map by_object;	 /* struct interpreter_build, by object id */
	id_vec inspected;	 /* by object id: its serial */
	struct map by_space;	 /* by serial: 2 + the index of the interpreter's mapping, or 1 */
	struct map announced_ns; /* by pid */
};

/* An interpreter in one address space. `build` is NULL if there is none. */
struct process_interpreter {
	struct interpreter_build *build;
	uint64_t bias;
};

void builds_release(struct builds *builds);

/* NULL if the object is not this interpreter. */
struct interpreter_build *builds_of_object(struct builds *builds, struct object *object);

struct process_interpreter builds_of_space(struct builds *builds,
					   const struct address_space *space);

/* The configuration of a walker for the interpreter that was found in that address space. */
struct interpreter_config builds_config(struct process_interpreter found,
					const struct address_space *space);

/* Loads the BPF program for a build, if need be. False if the build's frames cannot be read. */
bool builds_can_read(struct builds *builds, const struct interpreter_build *build);

/* Tells BPF of an executable, so that frames are read from the moment that any process runs it. */
void builds_announce_program(struct builds *builds, const struct interpreter_build *build);

/* Tells BPF of the interpreter of a live process and of its future forks, if it has one. */
void builds_announce_process(struct builds *builds, uint32_t pid,
			     const struct address_space *space);

/* The same, but at most every 100 ms. Call it for a sample that has no message. */
void builds_remind(struct builds *builds, uint32_t pid, const struct address_space *space);
