/*
 * Shell completion, from the option tables. `prof --complete WORD...` takes the words after "prof",
 * of which the last is being typed. Its first line says what belongs there: "files", "folders",
 * "pids", "command N" for a command that starts at the Nth of the words, or "words", which follow.
 */
#pragma once

#include "cmd/options.h"

#define COMPLETE_FLAG "--complete"

/* `words` follow the subcommand's name. */
void complete_command_line(const struct command_line *line, int count, char **words);
