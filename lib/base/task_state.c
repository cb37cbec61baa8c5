#include "base/task_state.h"

#include <fcntl.h>
#include <string.h>

#include "base/macro.h"

/* The fields of /proc/PID/stat, as proc(5) numbers them. */
enum {
	FIELD_STATE = 3,
	FIELD_PARENT = 4,
	FIELD_EXIT_CODE = 52,
};

struct task_state task_state_read(pid_t pid)
{
	char text[2 * KIB] = "";
	snprintf(text, sizeof(text), "/proc/%d/stat", pid);
	CLEANUP(close) int fd = open(text, O_RDONLY | O_CLOEXEC);
	/* The name before it may hold any character. */
	const char *field = read(fd, text, sizeof(text) - 1) > 0 ? strrchr(text, ')') : NULL;
	struct task_state state = { 0 };
	for (int n = FIELD_STATE; field && (field = strchr(field, ' ')); n++) {
		field++;
		if (n == FIELD_STATE)
			state.letter = *field;
		else if (n == FIELD_PARENT)
			state.parent = (pid_t)strtol(field, NULL, 10);
		else if (n == FIELD_EXIT_CODE)
			state.wait_status = (int)strtol(field, NULL, 10);
	}
	return state;
}
