#include "base/kernel/features.h"

#include <bpf/btf.h>

/* The newest that the timer's program and the census call. Each came after Linux 5.10. */
static const char *const needed_helpers[] = {
	"bpf_ringbuf_reserve_dynptr", "bpf_copy_from_user_task",  "bpf_loop",
	"bpf_task_pt_regs",	      "bpf_get_current_task_btf",
};

/* A helper's definition brings this typedef. Its number alone may only hold a place for it. */
static bool has_helper(const struct btf *types, const char *helper)
{
	char name[64];
	snprintf(name, sizeof(name), "btf_%s", helper);
	return btf__find_by_name_kind(types, name, BTF_KIND_TYPEDEF) > 0;
}

struct missing_features kernel_missing_features(const char *path)
{
	struct missing_features missing = { "" };
	struct btf *types = btf__parse_raw(path);
	for (size_t i = 0, length = 0; types && i < ARRAY_SIZE(needed_helpers); i++)
		if (!has_helper(types, needed_helpers[i]))
			length += snprintf(missing.names + length, sizeof(missing.names) - length,
					   "%s%s", length ? ", " : "", needed_helpers[i]);
	btf__free(types);
	return missing;
}
