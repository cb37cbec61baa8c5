#include "profd/monitor/capabilities.h"

#include <sys/capability.h>

#include "profd/monitor/sampling/sampler.h"

#define CAPABILITY(number) (1ULL << (number))

#define FOR_FILES                                                       \
	(CAPABILITY(CAP_SYS_PTRACE) | CAPABILITY(CAP_DAC_READ_SEARCH) | \
	 CAPABILITY(CAP_CHECKPOINT_RESTORE) | CAPABILITY(CAP_SYSLOG))
#define FOR_WORKERS CAPABILITY(CAP_SETPCAP)
#define FOR_ACCOUNT (CAPABILITY(CAP_SETUID) | CAPABILITY(CAP_SETGID) | CAPABILITY(CAP_KILL))
#define FOR_NEW_CPUS (CAPABILITY(CAP_BPF) | CAPABILITY(CAP_PERFMON))

bool capability_is_held(int number)
{
	cap_t capabilities = cap_get_proc();
	cap_flag_value_t value = CAP_CLEAR;
	cap_get_flag(capabilities, number, CAP_EFFECTIVE, &value);
	cap_free(capabilities);
	return value == CAP_SET;
}

static int keep_only(uint64_t kept)
{
	cap_t capabilities = cap_get_proc();
	if (!capabilities)
		return -errno;
	cap_clear_flag(capabilities, CAP_INHERITABLE);
	for (cap_value_t number = 0; number < cap_max_bits(); number++) {
		if (kept & CAPABILITY(number))
			continue;
		cap_set_flag(capabilities, CAP_EFFECTIVE, 1, &number, CAP_CLEAR);
		cap_set_flag(capabilities, CAP_PERMITTED, 1, &number, CAP_CLEAR);
	}
	int err = cap_set_proc(capabilities) < 0 ? -errno : 0;
	cap_free(capabilities);
	return err;
}

int capabilities_keep_for_monitor(bool has_account)
{
	uint64_t kept = FOR_FILES | FOR_WORKERS | FOR_NEW_CPUS | (has_account ? FOR_ACCOUNT : 0) |
			(perf_needs_admin() ? CAPABILITY(CAP_SYS_ADMIN) : 0);
	/* Root would regain the rest by an exec. Anyone else may not drop them, and need not. */
	for (cap_value_t number = 0; number < cap_max_bits(); number++)
		if (!(kept & CAPABILITY(number)))
			cap_drop_bound(number);
	return keep_only(kept);
}

int capabilities_keep_for_files(void)
{
	int err = keep_only(FOR_FILES);
	cap_t held = err ? NULL : cap_get_proc();
	if (!held)
		return err ?: -errno;
	/* A reader is executed with them, and gives them up once it is safe from its own user. */
	for (cap_value_t number = 0; number < cap_max_bits(); number++) {
		cap_flag_value_t is_held = CAP_CLEAR;
		cap_get_flag(held, number, CAP_PERMITTED, &is_held);
		cap_set_flag(held, CAP_INHERITABLE, 1, &number, is_held);
	}
	err = cap_set_proc(held) < 0 ? -errno : 0;
	for (cap_value_t number = 0; number < cap_max_bits(); number++)
		if (FOR_FILES & CAPABILITY(number))
			cap_set_ambient(number, CAP_SET);
	cap_free(held);
	return err;
}

int capabilities_drop_all(void)
{
	return keep_only(0);
}
