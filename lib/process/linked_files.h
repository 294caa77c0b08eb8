/* The files that a command line will load, worked out without running anything. */
#pragma once

#include "lib/base/vec.h"

/*
 * Appends the command's executable, a script's interpreter, any later argument that names a program
 * (as after env or taskset), and all their DT_NEEDED libraries, recursively. A library must have
 * the ELF machine and class of the file that needs it.
 */
void linked_files_of_command(char *const *argv, string_vec *out);

/* Like linked_files_of_command(), but without the libraries. */
void programs_of_command(char *const *argv, string_vec *out);
