/* Which of the worker's confinements hold, as the daemon's status tells. */
#include "profctl/doctor/host.h"
#include "profctl/print/rows.h"

/* Each is a key of the status's "confinement", and the name of a check. */
static const struct {
	const char *name;
	const char *held;
	const char *missing;
} confinements[] = {
	{ "own-account", "runs under an account that is not root's", "runs as root" },
	{ "no-capabilities", "has no capabilities", "has capabilities" },
	{ "seccomp", "is held by seccomp to the system calls that it needs",
	  "has no seccomp filter of its own" },
	{ "landlock", "is kept by Landlock from all files but its own",
	  "can open any file that its account can, for Landlock is off" },
};

static const struct {
	const char *reason;
	const char *explanation;
	const char *remedy;
} causes[] = {
	{ "no-account", "there is no user profd",
	  "Run 'systemd-sysusers', or 'useradd --system profd', and restart profd." },
	{ "not-built", "the kernel lacks it, or a seccomp filter hides it",
	  "Boot a kernel with CONFIG_SECURITY_LANDLOCK=y. In a container, allow the landlock_ system "
	  "calls." },
	{ "not-enabled", "the kernel has it, and was booted without it",
	  "Add landlock to the kernel's option lsm=; /sys/kernel/security/lsm has the present list." },
	{ "denied", "a seccomp filter around profd denies its system calls",
	  "Add landlock_create_ruleset, landlock_add_rule and landlock_restrict_self to the unit's "
	  "SystemCallFilter=, or to the container's profile, and restart profd." },
	{ NULL, "it was set up, and yet did not hold when it was tried",
	  "Run profd on the host itself, and not under an emulator or a sandbox's kernel." },
};

void judge_confinement(const json_t *status, struct findings *findings)
{
	for (size_t i = 0; i < ARRAY_SIZE(confinements); i++) {
		const char *name = confinements[i].name;
		const json_t *state = json_object_get(json_object_get(status, "confinement"), name);
		if (!state)
			continue;
		if (json_is_true(json_object_get(state, "holds"))) {
			add_finding(findings, LEVEL_OK, name, "The worker %s.",
				    confinements[i].held);
			continue;
		}
		size_t cause = 0;
		while (causes[cause].reason &&
		       strcmp(causes[cause].reason, string_field(state, "reason")) != 0)
			cause++;
		add_finding(findings, LEVEL_WARNING, name, "The worker %s: %s.",
			    confinements[i].missing, causes[cause].explanation);
		add_remedy(findings, "%s", causes[cause].remedy);
	}
}
