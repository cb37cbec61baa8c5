#include "runtime/runtime.h"

const struct runtime perl_runtime = {
	.id = RUNTIME_PERL,
};
