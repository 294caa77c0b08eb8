/* The subcommands. */
#pragma once

#include "lib/base/error.h"

#define PROF_VERSION "0.1.0"

/*
 * Runs a subcommand, whose name is argv[0]. `*status` starts as 0 and becomes prof's exit status,
 * unless an error is returned.
 */
typedef struct error *command_fn(int argc, char **argv, int *status);

command_fn cmd_top;
command_fn cmd_record;
command_fn cmd_report;
command_fn cmd_stat;
command_fn cmd_diff;
command_fn cmd_annotate;
command_fn cmd_tally;
command_fn cmd_locks;
command_fn cmd_races;
command_fn cmd_script;
command_fn cmd_export;
command_fn cmd_sdt;
command_fn cmd_list;
command_fn cmd_doctor;
