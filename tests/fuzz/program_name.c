/* A process's path, executable and arguments, and the name that is made of them. */
#include "proc/program_name.h"

#include <assert.h>
#include <string.h>

#include "base/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct reader input = reader_over(data, size);
	const char *path = reader_string(&input), *file = reader_string(&input);
	if (input.failed)
		return 0;
	char name[PROGRAM_NAME_SIZE];
	program_name(&(struct command){ path, file, (const char *)data + input.position,
					reader_left(&input) },
		     name);
	assert(memmem(data, size, name, strlen(name)));
	assert(strncmp(name, file, sizeof(name) - 1) == 0 || (*name != '-' && !strchr(name, '/')));
	return 0;
}
