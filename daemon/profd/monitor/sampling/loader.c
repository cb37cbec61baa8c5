#include "profd/monitor/sampling/loader.h"

#include <sys/capability.h>
#include <sys/stat.h>

#include "abi/record.h"
#include "profd/log.h"
#include "profd/monitor/capabilities.h"
#include "profd/monitor/kernel_check.h"
#include "profd/monitor/sampling/events.h"
#include "sampler.skel.h"

/* libbpf's callback takes no context. */
static FILE *warnings;

static int keep_warning(enum libbpf_print_level level, const char *format, va_list arguments)
{
	return level == LIBBPF_WARN ? vfprintf(warnings ?: stderr, format, arguments) : 0;
}

/* Its inode, or 0 for the first one. */
static int find_pid_namespace(uint32_t *ret)
{
	struct stat namespace;
	char self[16] = "";
	if (stat("/proc/self/ns/pid", &namespace) < 0 ||
	    readlink("/proc/self", self, sizeof(self) - 1) < 0 ||
	    strtol(self, NULL, 10) != getpid()) {
		log_message("/proc does not show this pid namespace; mount a /proc of its own");
		return -ENOENT;
	}
	*ret = namespace.st_ino == FIRST_PID_NAMESPACE ? 0 : namespace.st_ino;
	return 0;
}

struct attempt {
	struct load_options options;
	uint32_t pid_namespace;
	struct sampler_bpf *bpf; /* once it has succeeded */
};

static int load(struct attempt *attempt, const struct settings *settings)
{
	const struct load_options *options = &attempt->options;
	/* Older libbpf fails if it may not search the modules for a type that the kernel lacks. */
	LIBBPF_OPTS(bpf_object_open_opts, opening,
		    .btf_custom_path =
			    capability_is_held(CAP_SYS_ADMIN) ? NULL : "/sys/kernel/btf/vmlinux");
	struct sampler_bpf *bpf = sampler_bpf__open_opts(&opening);
	if (!bpf)
		return -errno;
	bpf->rodata->pid_namespace = attempt->pid_namespace;
	bpf->rodata->is_native_only = settings->is_native_only;
	bpf->rodata->page_bytes = getpagesize();
	bpf->rodata->only_family = settings->pids.n;
	bpf_map__set_autocreate(bpf->maps.family, settings->pids.n);
	bpf_program__set_autoload(bpf->progs.profd_inherit, settings->pids.n);
	bpf->bss->only_cgroup = options->cgroup_id;
	bpf_program__set_autoload(bpf->progs.profd_member, options->hears_outsiders);
	events_choose_programs(bpf, settings);
	bpf_map__set_max_entries(bpf->maps.rings, options->n_cpus);
	bpf_map__set_max_entries(bpf->maps.cpus, options->n_cpus);
	bpf_map__set_max_entries(bpf->maps.walkers, 1 + options->n_cpus);

	int err = sampler_bpf__load(bpf);
	if (err < 0)
		sampler_bpf__destroy(bpf);
	else
		attempt->bpf = bpf;
	return err;
}

/* The caller frees *@ret_warnings, which is set after a failure too. */
static int load_quietly(struct attempt *attempt, const struct settings *settings,
			char **ret_warnings)
{
	size_t size;
	warnings = open_memstream(ret_warnings, &size);
	int err = load(attempt, settings);
	if (warnings)
		fclose(TAKE(warnings));
	return err;
}

/* A vendor's verifier is a mix of many releases', so only trying tells what it takes. */
static bool load_with_fewer_extras(struct attempt *attempt, struct settings *settings)
{
	static const struct {
		unsigned extras;
		const char *names;
	} choices[] = { { EXTRA_LOOKS, "looks" },
			{ EXTRA_GROWTH, "memory-growth" },
			{ EXTRA_LOOKS | EXTRA_GROWTH, "looks and memory-growth" } };
	for (size_t i = 0; i < ARRAY_SIZE(choices); i++) {
		struct settings fewer = *settings;
		settings_refuse_extras(&fewer, choices[i].extras);
		CLEANUP(free) char *unshown = NULL;
		if (fewer.refused_extras != choices[i].extras ||
		    load_quietly(attempt, &fewer, &unshown) < 0)
			continue;
		log_message("this kernel refuses the BPF code of %s, so profd goes on without that",
			    choices[i].names);
		*settings = fewer;
		return true;
	}
	return false;
}

int loader_load(struct settings *settings, struct load_options options, struct sampler_bpf **ret)
{
	struct attempt attempt = { .options = options };
	int err = find_pid_namespace(&attempt.pid_namespace);
	if (err < 0)
		return err;
	libbpf_set_print(keep_warning);
	CLEANUP(free) char *text = NULL;
	err = load_quietly(&attempt, settings, &text);

	/* Where the cause is known, libbpf's guesses would only mislead. */
	if (err < 0 && kernel_check_features() < 0)
		return err;
	if (text && (err != -EPERM || capability_is_held(CAP_BPF)))
		fputs(text, stderr);
	if (err == -EPERM) {
		log_message("cannot load the BPF program: run as root, or with the capabilities "
			    "that profd(8) lists, CAP_BPF and CAP_PERFMON among them");
		return err;
	}
	if (err < 0 && !load_with_fewer_extras(&attempt, settings))
		return log_error(err, "cannot load the BPF program");
	*ret = attempt.bpf;
	return 0;
}
