/* The doctor's verdict on hosts that a test cannot make. */
#include <linux/capability.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "profctl/doctor/host.h"
#include "profctl/doctor/remedies.h"

static const struct host_facts healthy = {
	.system.release = "6.12.0",
	.has_btf = true,
	.has_cgroup2 = true,
	.perf_event_paranoid = 2,
	.kptr_restrict = 1,
	.max_sample_rate = 100000,
	.capabilities = UINT64_MAX,
};

/* @expected has "level:check " for each finding that is not ok. Each must have a remedy. */
static void expect(struct host_facts facts, const char *status_text, const char *expected)
{
	json_auto_t *list = json_array();
	json_auto_t *status = status_text ? json_loads(status_text, 0, NULL) : NULL;
	judge_host(&facts, status, &(struct findings){ .list = list });
	judge_confinement(status, &(struct findings){ .list = list });
	char found[256] = "";
	for (size_t i = 0, length = 0; i < json_array_size(list); i++) {
		json_t *finding = json_array_get(list, i);
		const char *level = json_string_value(json_object_get(finding, "level"));
		if (strcmp(level, "ok") == 0)
			continue;
		length += snprintf(found + length, sizeof(found) - length, "%s:%s ", level,
				   json_string_value(json_object_get(finding, "check")));
		assert_true(json_is_string(json_object_get(finding, "remedy")));
	}
	assert_string_equal(found, expected);
}

#define WITH(member, value)                          \
	({                                           \
		struct host_facts changed = healthy; \
		changed.member = (value);            \
		changed;                             \
	})

static struct host_facts with_kernel(const char *release, const char *version)
{
	struct host_facts facts = healthy;
	snprintf(facts.system.release, sizeof(facts.system.release), "%s", release);
	snprintf(facts.system.version, sizeof(facts.system.version), "%s", version);
	return facts;
}

static void kernels_are_judged_as_the_daemon_does(UNUSED void **state)
{
	expect(healthy, NULL, "");
	expect(with_kernel("5.15.0", ""), NULL, "problem:kernel ");
	expect(with_kernel("6.1.35", ""), NULL, "problem:kernel ");
	expect(with_kernel("6.1.35", ""), "{}", "warning:kernel ");
	expect(with_kernel("6.1.36", ""), NULL, "");
	expect(with_kernel("6.1.0-18-amd64", "#1 SMP Debian 6.1.76-1"), NULL, "");
	expect(with_kernel("5.14.0-362.8.1.el9_3.x86_64", ""), NULL, "problem:kernel ");
	expect(with_kernel("5.14.0-427.13.1.el9_4.x86_64", ""), NULL, "");
	expect(WITH(missing, (struct missing_features){ "bpf_loop" }), NULL, "problem:kernel ");
	expect(WITH(has_btf, false), NULL, "problem:btf ");
	expect(WITH(is_locked_down, true), NULL, "problem:lockdown ");
	expect(WITH(has_cgroup2, false), NULL, "warning:cgroup ");
}

static void sysctls_are_faulted_only_where_they_harm(UNUSED void **state)
{
	expect(WITH(perf_event_paranoid, 3), NULL, "");
	expect(WITH(perf_event_paranoid, SYSCTL_UNKNOWN), NULL, "problem:perf-event-paranoid ");
	expect(WITH(kptr_restrict, 2), NULL, "warning:kptr-restrict ");
	expect(WITH(max_sample_rate, 250), NULL, "");
	expect(WITH(max_sample_rate, 250), "{\"rate\": {\"configured_hz\": 999}}",
	       "warning:max-sample-rate ");
}

static void privileges_matter_less_beside_a_daemon(UNUSED void **state)
{
	struct host_facts facts = WITH(capabilities, ~(1ULL << CAP_SYS_ADMIN));
	expect(facts, NULL, "");
	facts.perf_event_paranoid = 3;
	facts.perf_error = EACCES;
	expect(facts, NULL, "problem:privileges ");
	expect(facts, "{}", "note:privileges ");
	expect(WITH(bpf_error, EPERM), NULL, "problem:privileges ");
}

static void a_confinement_that_is_off_is_a_warning(UNUSED void **state)
{
	expect(healthy,
	       "{\"confinement\": {\"seccomp\": {\"holds\": true},"
	       "\"own-account\": {\"holds\": false, \"reason\": \"no-account\"},"
	       "\"landlock\": {\"holds\": false, \"reason\": \"of a later version\"}}}",
	       "warning:own-account warning:landlock ");
}

static void a_runtime_has_its_own_remedy(UNUSED void **state)
{
	assert_non_null(strstr(find_remedy("no-rule", NO_FILE, RUNTIME_JAVA)->cure,
			       "PreserveFramePointer"));
	assert_non_null(strstr(find_remedy("no-rule", NO_FILE, "")->cure, "JIT"));
	assert_non_null(
		strstr(find_remedy("no-rule", "/lib/a.so", RUNTIME_JAVA)->cure, "unwind-tables"));
	assert_non_null(strstr(find_remedy("unnamed", "[kernel]", "")->cure, "kptr_restrict"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(kernels_are_judged_as_the_daemon_does),
		cmocka_unit_test(sysctls_are_faulted_only_where_they_harm),
		cmocka_unit_test(privileges_matter_less_beside_a_daemon),
		cmocka_unit_test(a_confinement_that_is_off_is_a_warning),
		cmocka_unit_test(a_runtime_has_its_own_remedy),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
