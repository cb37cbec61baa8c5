#include "runtime/runtime.h"

const struct runtime ruby_runtime = {
	.id = RUNTIME_RUBY,
};
