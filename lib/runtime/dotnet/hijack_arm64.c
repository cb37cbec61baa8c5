/* On arm64 the runtime's own code is left to its CFI. */
#include <errno.h>

#include "runtime/dotnet/frames.h"
#include "unwind/stepper.h"

static int load(UNUSED const struct object_file *file, UNUSED void **ret_table)
{
	return -ENOENT;
}

const struct stepper dotnet_stepper = { .runtime = RUNTIME_DOTNET, .load = load };
