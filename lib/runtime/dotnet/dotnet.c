#include "runtime/runtime.h"

const struct runtime dotnet_runtime = {
	.id = RUNTIME_DOTNET,
};
