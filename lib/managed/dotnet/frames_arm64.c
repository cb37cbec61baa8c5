/* arm64's unwind codes are not decoded, so there .NET is of an unknown version. */
#include "managed/dotnet/clr.h"

const bool clr_knows_frames = false;

bool clr_describe_frame(UNUSED struct memory *memory, UNUSED const struct clr_function *function,
			UNUSED uint64_t address, UNUSED bool is_return, UNUSED struct finding *ret)
{
	return false;
}
