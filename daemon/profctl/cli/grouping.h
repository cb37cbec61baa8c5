/* The values of --by and --sort. */
#pragma once

#include "analysis/ranking.h"
#include "profctl/cli/command_line.h"

flag_parser flag_keys;	   /* struct key_list */
flag_parser flag_grouping; /* struct grouping: the keys may also be "function" and "file" */
flag_parser flag_sort;	   /* bool: by total cost, and not by a function's own */
