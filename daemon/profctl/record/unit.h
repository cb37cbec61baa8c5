/* The cgroup of a running unit. It is found by its name, so systemd need not answer. */
#pragma once

/*
 * Seeks the one unit that @wanted matches, in the cgroup directory @within, or with NULL in all.
 * The caller frees *@ret_directory. Returns an exit status.
 */
int unit_find_cgroup(const char *wanted, const char *within, char **ret_directory);
