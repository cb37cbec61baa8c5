#include "profd/monitor/files/execute.h"

#include <spawn.h>

#include "base/macro.h"

int execute_self(char *const *arguments, const int *fds, int n, pid_t *ret_pid)
{
	int spare = FIRST_PASSED_FD + n, err = 0;
	for (int i = 0; i < n; i++)
		spare = MAX(spare, fds[i] + 1);
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	/* By way of higher numbers, since one may have the number that another is to get. */
	for (int i = 0; !err && i < n; i++)
		err = posix_spawn_file_actions_adddup2(&actions, fds[i], spare + i);
	for (int i = 0; !err && i < n; i++)
		err = posix_spawn_file_actions_adddup2(&actions, spare + i, FIRST_PASSED_FD + i);
	err = err ?: posix_spawn_file_actions_addclosefrom_np(&actions, FIRST_PASSED_FD + n)
		      ?: posix_spawn(ret_pid, "/proc/self/exe", &actions, NULL, arguments, environ);
	posix_spawn_file_actions_destroy(&actions);
	return -err;
}
