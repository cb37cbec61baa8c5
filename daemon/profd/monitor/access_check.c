#include "profd/monitor/access_check.h"

#include <linux/seccomp.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <systemd/sd-daemon.h>

#include "abi/record.h"
#include "pressure/mounts.h"
#include "profd/log.h"
#include "profd/monitor/capabilities.h"
#include "profd/monitor/sampling/sampler.h"
#include "profd/monitor/service_setup.h"

#define FIRST_USER_NAMESPACE 0xEFFFFFFDU

#define NAMED(number) #number, number

static const struct {
	const char *purpose;
	const char *name;
	int number;
	bool is_for_account;
} needs[] = {
	{ "to read other processes' mappings", NAMED(CAP_SYS_PTRACE), false },
	{ "to open other users' programs", NAMED(CAP_DAC_READ_SEARCH), false },
	{ "to open the very files that are mapped", NAMED(CAP_CHECKPOINT_RESTORE), false },
	{ "to run the worker as the user profd", NAMED(CAP_SETUID), true },
	{ "to run the worker in the group profd", NAMED(CAP_SETGID), true },
	{ "to give the history to the user profd", NAMED(CAP_CHOWN), true },
	{ "to end a worker that hangs", NAMED(CAP_KILL), true },
};

/* A kernel that is built without that kind of namespace has no such file. */
static bool is_in_first(const char *link, ino_t first)
{
	struct stat namespace;
	return stat(link, &namespace) < 0 || namespace.st_ino == first;
}

/* The kernel itself finds fault with these arguments first. */
static bool is_filtered(long call)
{
	return syscall(call, -1L, 0L, 0L, 0L, -1L) < 0 && (errno == EPERM || errno == ENOSYS) &&
	       prctl(PR_GET_SECCOMP) == SECCOMP_MODE_FILTER;
}

/* Only some kernels, such as Debian's, have that level. They refuse before they read the event. */
static bool is_perf_closed(void)
{
	return syscall(SYS_perf_event_open, NULL, 0, -1, -1, 0) < 0 && errno != EFAULT;
}

/* An engine's filter denies a call to whoever lacks its capability, so that is named first. */
static bool may_sample(void)
{
	bool is_admin = capability_is_held(CAP_SYS_ADMIN);
	bool lacks_bpf = !is_admin && !capability_is_held(CAP_BPF);
	bool lacks_perfmon = !is_admin && !capability_is_held(CAP_PERFMON);
	if (lacks_bpf || lacks_perfmon)
		log_message("cannot load the BPF program without %s%s%s: run as root, or with the "
			    "capabilities that profd(8) lists",
			    lacks_bpf ? "CAP_BPF" : "", lacks_bpf && lacks_perfmon ? " and " : "",
			    lacks_perfmon ? "CAP_PERFMON" : "");
	else if (!is_in_first("/proc/self/ns/user", FIRST_USER_NAMESPACE))
		log_message("cannot sample from a user namespace; a container must be root's, "
			    "and a pod must not have hostUsers: false");
	else if (!is_admin && perf_needs_admin() && is_perf_closed())
		log_message("cannot open a perf event: kernel.perf_event_paranoid is above 2, "
			    "which needs CAP_SYS_ADMIN; see profd(8)");
	else if (is_filtered(SYS_bpf))
		log_message("a seccomp filter denies bpf(2); allow it and perf_event_open(2)");
	else if (is_filtered(SYS_perf_event_open))
		log_message("a seccomp filter denies perf_event_open(2); allow it");
	else if (access("/sys/kernel/btf", F_OK) < 0 && access("/sys/kernel/mm", F_OK) < 0)
		log_message(
			"/sys/kernel is masked or not mounted, and has the kernel's types (BTF)");
	else
		return true;
	return false;
}

static bool has_capabilities(bool has_account)
{
	bool has_all = true;
	for (size_t i = 0; i < ARRAY_SIZE(needs); i++) {
		if (capability_is_held(needs[i].number) ||
		    (needs[i].is_for_account && !has_account))
			continue;
		log_message("%s is missing, and is needed %s; see profd(8)", needs[i].name,
			    needs[i].purpose);
		has_all = false;
	}
	return has_all;
}

static bool reaches_every_process(void)
{
	char root[2];
	/* A system that has booted in a namespace, as under WSL 2 or LXC, is its user's machine. */
	if (!is_in_first("/proc/self/ns/pid", FIRST_PID_NAMESPACE) && sd_booted() <= 0)
		log_message("this pid namespace hides the host's processes; give the container "
			    "--pid=host or hostPID: true, or name its own cgroup with --cgroup");
	else if (capability_is_held(CAP_SYS_PTRACE) &&
		 readlink("/proc/1/root", root, sizeof(root)) < 0 && errno == EACCES)
		log_message("a security module keeps profd from the host's processes; make the "
			    "container unconfined for AppArmor, or of the type spc_t for SELinux");
	else
		return true;
	return false;
}

static void warn_of_hidden_cgroups(void)
{
	struct cgroup_mounts mounts;
	cgroup_mounts_find("/proc", "", &mounts);
	if (mounts.of[HIERARCHY_V2].hides_top)
		log_message("warning: " HIDDEN_CGROUPS_WARNING);
}

int access_check(const struct settings *settings)
{
	if (!may_sample())
		return -EPERM;
	bool is_enough = has_capabilities(service_setup_has_account(settings));
	if (settings->cgroup[0] || settings->pids.n)
		return 0;
	is_enough &= reaches_every_process();
	if (settings->is_recording)
		return 0;
	if (is_enough)
		warn_of_hidden_cgroups();
	return is_enough ? 0 : -EPERM;
}
