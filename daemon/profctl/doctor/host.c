#include "profctl/doctor/host.h"

#include <linux/capability.h>

#include "base/kernel/version.h"
#include "profctl/print/rows.h"

enum {
	DEFAULT_HZ = 99,
	MAX_PARANOID_FOR_PERFMON = 2, /* Debian's kernels add the level 3 */
};

#define CAPABILITY(name)    \
	{                   \
		name, #name \
	}

static const struct {
	int number;
	const char *name;
} needed_capabilities[] = {
	CAPABILITY(CAP_BPF),
	CAPABILITY(CAP_PERFMON),
	CAPABILITY(CAP_SYS_PTRACE),
	CAPABILITY(CAP_DAC_READ_SEARCH),
	CAPABILITY(CAP_CHECKPOINT_RESTORE),
	CAPABILITY(CAP_SYSLOG),
	CAPABILITY(CAP_SYS_ADMIN),
};

static void judge_kernel(const struct host_facts *facts, bool is_running, struct findings *findings)
{
	const struct utsname *system = &facts->system;
	enum level level = is_running ? LEVEL_WARNING : LEVEL_PROBLEM;
	if (facts->missing.names[0]) {
		add_finding(findings, level, "kernel", "This is Linux %s, whose BPF lacks %s.",
			    system->release, facts->missing.names);
		add_remedy(findings, "Boot " GOOD_KERNELS ".");
		return;
	}
	enum kernel_verdict verdict = kernel_judge(system->release, system->version);
	if (verdict == KERNEL_FINE) {
		add_finding(findings, LEVEL_OK, "kernel", "Linux %s is safe to sample on.",
			    system->release);
		return;
	}
	add_finding(findings, level, "kernel", "This is Linux %s, and %s.", system->release,
		    kernel_objection(verdict));
	add_remedy(findings, "Boot " GOOD_KERNELS ". If your vendor has backported the fix, set "
			     "'allow-unsafe-kernel = yes' in /etc/profd.conf.");
}

static void judge_features(const struct host_facts *facts, struct findings *findings)
{
	if (facts->has_btf) {
		add_finding(findings, LEVEL_OK, "btf", "The kernel describes its types (BTF).");
	} else {
		add_finding(findings, LEVEL_PROBLEM, "btf",
			    "There is no /sys/kernel/btf/vmlinux, which the BPF program needs.");
		add_remedy(findings, "Mount /sys, or boot a kernel with CONFIG_DEBUG_INFO_BTF=y.");
	}
	if (facts->is_locked_down) {
		add_finding(findings, LEVEL_PROBLEM, "lockdown",
			    "The kernel is locked down, so BPF may not read its memory.");
		add_remedy(findings, "Boot with lockdown=integrity in place of confidentiality.");
	}
	if (facts->has_cgroup2) {
		add_finding(findings, LEVEL_OK, "cgroup", "cgroup v2 is mounted.");
	} else {
		add_finding(findings, LEVEL_WARNING, "cgroup",
			    "cgroup v2 is not mounted. Units, containers, --cgroup and "
			    "'profctl record -- COMMAND' depend on it.");
		add_remedy(findings, "Boot with systemd.unified_cgroup_hierarchy=1.");
	}
}

static void judge_sysctls(const struct host_facts *facts, uint64_t hz, struct findings *findings)
{
	if (facts->perf_event_paranoid == SYSCTL_UNKNOWN) {
		add_finding(findings, LEVEL_PROBLEM, "perf-event-paranoid",
			    "There is no kernel.perf_event_paranoid, and so no perf events.");
		add_remedy(findings, "Mount /proc, or boot a kernel with CONFIG_PERF_EVENTS=y.");
	} else {
		add_finding(findings, LEVEL_OK, "perf-event-paranoid",
			    "kernel.perf_event_paranoid is %ld, and can stay so: profd uses %s.",
			    facts->perf_event_paranoid,
			    facts->perf_event_paranoid > MAX_PARANOID_FOR_PERFMON ? "CAP_SYS_ADMIN"
										  : "CAP_PERFMON");
	}

	if (facts->kptr_restrict >= 2) {
		add_finding(findings, LEVEL_WARNING, "kptr-restrict",
			    "kernel.kptr_restrict is %ld, so kernel frames have no names.",
			    facts->kptr_restrict);
		add_remedy(findings, "Run 'sysctl kernel.kptr_restrict=1', which still hides "
				     "addresses from users, and restart profd.");
	} else if (facts->kptr_restrict != SYSCTL_UNKNOWN) {
		add_finding(findings, LEVEL_OK, "kptr-restrict",
			    "kernel.kptr_restrict is %ld, so kernel frames have names.",
			    facts->kptr_restrict);
	}

	if (facts->max_sample_rate != SYSCTL_UNKNOWN && (uint64_t)facts->max_sample_rate < hz) {
		add_finding(
			findings, LEVEL_WARNING, "max-sample-rate",
			"kernel.perf_event_max_sample_rate is %ld, below profd's %ju Hz, so the "
			"kernel may skip samples.",
			facts->max_sample_rate, (uintmax_t)hz);
		add_remedy(findings, "Raise that sysctl, or lower 'frequency' in /etc/profd.conf.");
	}
}

/* A running daemon has its own privileges, so the caller's then matter only to record. */
static void judge_privileges(const struct host_facts *facts, bool is_running,
			     struct findings *findings)
{
	char missing[256] = "";
	size_t length = 0;
	for (size_t i = 0; i < ARRAY_SIZE(needed_capabilities); i++) {
		int number = needed_capabilities[i].number;
		bool is_needed = number != CAP_SYS_ADMIN ||
				 facts->perf_event_paranoid > MAX_PARANOID_FOR_PERFMON;
		if (is_needed && !(facts->capabilities & 1ULL << number))
			length += snprintf(missing + length, sizeof(missing) - length, "%s%s",
					   length ? ", " : "", needed_capabilities[i].name);
	}

	int error = facts->bpf_error ?: facts->perf_error;
	enum level level = is_running ? LEVEL_NOTE : error ? LEVEL_PROBLEM : LEVEL_WARNING;
	if (length) {
		add_finding(findings, level, "privileges",
			    "You lack %s, which 'profctl record' and a profd started by hand need.",
			    missing);
		add_remedy(findings, "Use sudo. In a container, grant it those capabilities.");
	} else if (error) {
		add_finding(findings, level, "privileges",
			    "You have the capabilities, and yet the kernel refuses %s: %s.",
			    facts->bpf_error ? "a BPF program" : "a perf event", strerror(error));
		add_remedy(findings,
			   "Run profd on the host, or lift what confines this shell: a user "
			   "namespace, a seccomp filter, SELinux or AppArmor.");
	} else {
		add_finding(findings, LEVEL_OK, "privileges",
			    "You may load BPF programs and open perf events.");
	}
}

void judge_host(const struct host_facts *facts, const json_t *status, struct findings *findings)
{
	uint64_t hz = count_field(json_object_get(status, "rate"), "configured_hz");
	judge_kernel(facts, status, findings);
	judge_features(facts, findings);
	judge_sysctls(facts, hz ?: DEFAULT_HZ, findings);
	judge_privileges(facts, status, findings);
}
