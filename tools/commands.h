/* The tool's commands. All but plan are collective, and print on rank 0. */
#ifndef WEFT_TOOL_COMMANDS_H
#define WEFT_TOOL_COMMANDS_H

#include "arguments.h"

#include <weft.h>

/* `world` was created with --options, and `info` describes it. */
typedef bool world_command(const arguments *args, weft_world *world, const weft_world_info *info);

world_command run_info, run_bench, run_tune, run_contract;

/* A dry run, which needs no MPI. */
bool run_plan(const arguments *args);

#endif
