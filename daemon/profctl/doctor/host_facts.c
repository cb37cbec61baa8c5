#include <linux/bpf.h>
#include <linux/perf_event.h>
#include <mntent.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/syscall.h>

#include "profctl/doctor/host.h"

static bool read_line(const char *path, char *line, int size)
{
	CLEANUP(fclose) FILE *file = fopen(path, "re");
	return file && fgets(line, size, file);
}

static long read_sysctl(const char *path)
{
	char line[32];
	return read_line(path, line, sizeof(line)) ? strtol(line, NULL, 10) : SYSCTL_UNKNOWN;
}

static bool is_locked_down(void)
{
	char line[128];
	return read_line("/sys/kernel/security/lockdown", line, sizeof(line)) &&
	       strstr(line, "[confidentiality]");
}

static bool has_cgroup2(void)
{
	CLEANUP(fclose) FILE *mounts = fopen("/proc/self/mounts", "re");
	for (const struct mntent *mount; mounts && (mount = getmntent(mounts));)
		if (strcmp(mount->mnt_type, "cgroup2") == 0)
			return true;
	return false;
}

static uint64_t effective_capabilities(void)
{
	uint64_t held = 0;
	cap_t set = cap_get_proc();
	for (cap_value_t number = 0; set && number <= CAP_LAST_CAP; number++) {
		cap_flag_value_t value;
		if (cap_get_flag(set, number, CAP_EFFECTIVE, &value) == 0 && value == CAP_SET)
			held |= 1ULL << number;
	}
	cap_free(set);
	return held;
}

static int try_bpf(void)
{
	const struct bpf_insn return_zero[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
						{ .code = BPF_JMP | BPF_EXIT } };
	union bpf_attr program;
	memset(&program, 0, sizeof(program));
	program.prog_type = BPF_PROG_TYPE_PERF_EVENT;
	program.insns = (uintptr_t)return_zero;
	program.insn_cnt = ARRAY_SIZE(return_zero);
	program.license = (uintptr_t) "GPL";
	CLEANUP(close) int fd = syscall(SYS_bpf, BPF_PROG_LOAD, &program, sizeof(program));
	return fd < 0 ? errno : 0;
}

static int try_perf(void)
{
	struct perf_event_attr timer = { .size = sizeof(timer),
					 .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_CPU_CLOCK,
					 .disabled = true };
	CLEANUP(close) int fd = syscall(SYS_perf_event_open, &timer, 0, -1, -1, 0);
	return fd < 0 ? errno : 0;
}

void read_host_facts(struct host_facts *ret)
{
	*ret = (struct host_facts){
		.has_btf = access(KERNEL_TYPES, F_OK) == 0,
		.missing = kernel_missing_features(KERNEL_TYPES),
		.is_locked_down = is_locked_down(),
		.has_cgroup2 = has_cgroup2(),
		.perf_event_paranoid = read_sysctl("/proc/sys/kernel/perf_event_paranoid"),
		.kptr_restrict = read_sysctl("/proc/sys/kernel/kptr_restrict"),
		.max_sample_rate = read_sysctl("/proc/sys/kernel/perf_event_max_sample_rate"),
		.capabilities = effective_capabilities(),
		.bpf_error = try_bpf(),
		.perf_error = try_perf(),
	};
	uname(&ret->system);
}
