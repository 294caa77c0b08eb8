/*
 * Shell completion, driven by the option tables. The shell runs `prof --complete WORD...` with the
 * words after "prof"; the last word is the one being typed. The first line of output says what
 * belongs at the cursor:
 *
 *	files, folders, pids	the shell completes these itself
 *	command N		a command to run, which starts at the Nth word
 *	words			one of the candidates on the following lines
 */
#pragma once

#include "cmd/option_table.h"

#define COMPLETE_FLAG "--complete"

/* Prints the completions for `words`, which are the words after the subcommand's name. */
void complete_command_line(const struct command_line *line, int count, char **words);
