#include "analysis/frames.h"

static const struct {
	const char *name;
	const char *suffix;
} kinds[] = {
	[FRAME_NATIVE] = { "native", "" },
	[FRAME_KERNEL] = { "kernel", "_[k]" },
	[FRAME_INLINED] = { "inlined", "_[i]" },
	[FRAME_JIT] = { "jit", "_[j]" },
	[FRAME_INTERPRETED] = { "interpreted", "" },
	[FRAME_TRUNCATED] = { "truncated", "" },
	[CALL_GROUP] = { "group", "" },
};

const char *call_kind_name(uint32_t kind)
{
	return kinds[kind].name;
}

const char *call_kind_suffix(uint32_t kind)
{
	return kinds[kind].suffix;
}

enum frame_kind kind_from_name(const char *name, size_t *length)
{
	if (*length == strlen("[truncated]") && memcmp(name, "[truncated]", *length) == 0)
		return FRAME_TRUNCATED;
	for (enum frame_kind kind = 0; kind < N_FRAME_KINDS; kind++) {
		size_t n = strlen(kinds[kind].suffix);
		if (n && *length > n && memcmp(name + *length - n, kinds[kind].suffix, n) == 0) {
			*length -= n;
			return kind;
		}
	}
	return FRAME_NATIVE;
}
