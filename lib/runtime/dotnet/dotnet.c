/* .NET's CoreCLR. See docs/runtimes.md. */
#include "managed/dotnet/layout.h"
#include "object/symbol_address.h"
#include "runtime/dotnet/frames.h"
#include "runtime/runtime.h"

static bool recognise(const struct object_file *file, UNUSED struct runtime_binary *ret)
{
	return object_exported_address(file, CLR_TABLE_SYMBOL);
}

/* Its frames are all on the stack, so BPF has nothing to add. */
static bool has_config(UNUSED const struct runtime_layout *layout)
{
	return false;
}

const struct runtime dotnet_runtime = {
	.id = RUNTIME_DOTNET,
	.recognise = recognise,
	.stepper = &dotnet_stepper,
	.read =
		&(const struct read_runtime){
			.file_names = (const char *const[]){ "libcoreclr.so", NULL },
			.stub_file = "[dotnet]",
			.has_config = has_config,
			.guide = { .step = dotnet_step },
			.prefetch = dotnet_prefetch,
		},
};
