#include "runtime/runtime.h"

const struct runtime php_runtime = {
	.id = RUNTIME_PHP,
};
