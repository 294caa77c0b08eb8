/* The files that a command line will load, worked out without running anything. */
#pragma once

#include "lib/base/vec.h"

/*
 * Appends the command's program, the interpreter of a script, any later word that names a program
 * (as after env or taskset), and the libraries that those link, directly or not, each with the ELF
 * machine and class of the file that needs it.
 */
void linked_files_of_command(char *const *argv, string_vec *out);

/* The same without the libraries. */
void programs_of_command(char *const *argv, string_vec *out);
