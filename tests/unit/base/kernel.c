/* Which kernels may freeze, and what one lacks. */
#include <bpf/btf.h>
#include <setjmp.h>
#include <stdarg.h>

#include "base/kernel/features.h"
#include "base/kernel/version.h"

#include <cmocka.h>

static void rhel_9_is_judged_by_its_build(UNUSED void **state)
{
	static const struct {
		const char *release;
		enum kernel_verdict verdict;
	} cases[] = {
		{ "5.14.0-284.30.1.el9_2.x86_64", KERNEL_FINE },
		{ "5.14.0-292.el9.x86_64", KERNEL_FINE },
		{ "5.14.0-293.el9.x86_64", KERNEL_EL9_MAY_FREEZE },
		{ "5.14.0-362.el9.x86_64", KERNEL_EL9_MAY_FREEZE },
		{ "5.14.0-362.18.1.el9_3.0.1.x86_64", KERNEL_EL9_MAY_FREEZE },
		{ "5.14.0-362.24.1.el9_3.x86_64", KERNEL_FINE },
		{ "5.14.0-363.24.1.el9.x86_64", KERNEL_EL9_MAY_FREEZE },
		{ "5.14.0-398.el9.aarch64+64k", KERNEL_EL9_MAY_FREEZE },
		{ "5.14.0-399.el9.x86_64", KERNEL_FINE },
		{ "5.14.0-570.32.1.el9_6.x86_64+rt", KERNEL_FINE },
		{ "6.12.0-55.24.1.el10_0.x86_64", KERNEL_FINE },
		/* Other kernels for it, and other vendors' 5.14, have none of its builds. */
		{ "6.1.12-1.el9.elrepo.x86_64", KERNEL_MAY_FREEZE },
		{ "5.15.0-500.1.el9uek.x86_64", KERNEL_UNVETTED },
		{ "5.14.0-1059-oem", KERNEL_UNVETTED },
		{ "5.14.0-own.el9", KERNEL_UNVETTED },
		{ "4.18.0-553.66.1.el8_10.x86_64", KERNEL_UNVETTED },
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		if (kernel_judge(cases[i].release, "#1 SMP") != cases[i].verdict)
			fail_msg("%s is misjudged", cases[i].release);
}

static void a_helper_that_only_has_a_number_is_missing(UNUSED void **state)
{
	struct btf *types = btf__new_empty();
	btf__add_enum(types, "bpf_func_id", 4);
	btf__add_enum_value(types, "BPF_FUNC_loop", 181);
	btf__add_typedef(types, "btf_bpf_copy_from_user_task", 0);
	btf__add_typedef(types, "btf_bpf_task_pt_regs", 0);
	btf__add_typedef(types, "btf_bpf_get_current_task_btf", 0);
	uint32_t size;
	const void *bytes = btf__raw_data(types, &size);
	CLEANUP(fclose) FILE *file = tmpfile();
	assert_int_equal(write(fileno(file), bytes, size), size);
	btf__free(types);

	char path[32];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fileno(file));
	struct missing_features missing = kernel_missing_features(path);
	assert_string_equal(missing.names, "bpf_ringbuf_reserve_dynptr, bpf_loop");
}

static void unreadable_types_prove_nothing(UNUSED void **state)
{
	struct missing_features missing = kernel_missing_features("/dev/null");
	assert_string_equal(missing.names, "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rhel_9_is_judged_by_its_build),
		cmocka_unit_test(a_helper_that_only_has_a_number_is_missing),
		cmocka_unit_test(unreadable_types_prove_nothing),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
