#include "profd/monitor/sampler.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/perf_event.h>
#include <sys/capability.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "profd/log.h"
#include "profd/monitor/counters.h"
#include "profd/monitor/events.h"
#include "record.h"
#include "sampler.skel.h"

#define ONLINE_PATH "/sys/devices/system/cpu/online"

struct cpu {
	struct cpu_descriptors fds;
	int canary_fd; /* counts time for as long as the CPU stays online */
	uint64_t canary_ns;
	attachments counters;
};

struct sampler {
	const struct settings *settings;
	struct sampler_bpf *bpf;
	attachments probes;
	int cgroup_fd;
	uint64_t period_ns;
	uint64_t ring_bytes;
	char online[4096];
	int n_cpus; /* possible ones */
	struct cpu cpus[];
};

static void read_text(const char *path, char *text, size_t size)
{
	CLEANUP(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t n = read(fd, text, size - 1);
	text[MAX(n, 0)] = '\0';
}

bool perf_needs_admin(void)
{
	char text[16];
	read_text("/proc/sys/kernel/perf_event_paranoid", text, sizeof(text));
	return strtol(text, NULL, 10) > 2;
}

/* A ring holds a few of the largest stacks, and the usual ones through a long wait for a CPU. */
uint64_t sampler_ring_bytes(const struct settings *settings, uint64_t n_online)
{
	uint64_t wanted = MAX(settings->frequency_hz * (settings->is_recording ? 16 : 4) * KIB,
			      4 * settings->stack_bytes);
	/* Other events come in bursts. */
	if (settings->events.n > 1)
		wanted = MAX(wanted, settings->is_recording ? 32 * MIB : 16 * MIB);
	uint64_t allowed = MAX(MIN(32 * MIB, 128 * MIB / n_online), 2 * settings->stack_bytes);
	uint64_t bytes = 64 * KIB;
	while (bytes < MIN(wanted, allowed))
		bytes *= 2;
	return bytes;
}

static int open_cgroup(struct sampler *sampler, const char *path)
{
	struct statfs file_system;
	sampler->cgroup_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (sampler->cgroup_fd < 0 || fstatfs(sampler->cgroup_fd, &file_system) < 0)
		return log_error(-errno, "cannot open the cgroup %s", path);
	if (file_system.f_type == CGROUP2_SUPER_MAGIC)
		return 0;
	log_message("%s is not a cgroup v2 directory; 'findmnt -t cgroup2' shows where those are",
		    path);
	return -EINVAL;
}

static bool may_load_bpf(void)
{
	cap_t capabilities = cap_get_proc();
	cap_flag_value_t value = CAP_CLEAR;
	cap_get_flag(capabilities, CAP_BPF, CAP_EFFECTIVE, &value);
	cap_free(capabilities);
	return value == CAP_SET;
}

/* Without the privilege, libbpf's guesses at the cause would only mislead. */
static int print_warning(enum libbpf_print_level level, const char *format, va_list arguments)
{
	return level == LIBBPF_WARN && may_load_bpf() ? vfprintf(stderr, format, arguments) : 0;
}

static int load_program(struct sampler *sampler, const struct settings *settings)
{
	struct stat namespace;
	char self[16] = "";
	if (stat("/proc/self/ns/pid", &namespace) < 0 ||
	    readlink("/proc/self", self, sizeof(self) - 1) < 0 ||
	    strtol(self, NULL, 10) != getpid()) {
		log_message("/proc does not show this pid namespace; mount a /proc of its own");
		return -ENOENT;
	}
	libbpf_set_print(print_warning);
	struct sampler_bpf *bpf = sampler->bpf = sampler_bpf__open();
	if (!bpf)
		return log_error(-errno, "cannot open the BPF program");
	bpf->rodata->pid_namespace = namespace.st_ino == FIRST_PID_NAMESPACE ? 0 : namespace.st_ino;
	bpf->rodata->is_native_only = settings->is_native_only;
	bpf->rodata->only_pid = settings->only_pid;
	struct stat cgroup;
	if (sampler->cgroup_fd >= 0 && fstat(sampler->cgroup_fd, &cgroup) < 0)
		return log_error(-errno, "cannot identify the cgroup");
	bpf->rodata->only_cgroup = sampler->cgroup_fd >= 0 ? cgroup.st_ino : 0;
	events_choose_programs(bpf, &settings->events);
	bpf_map__set_max_entries(bpf->maps.rings, sampler->n_cpus);
	bpf_map__set_max_entries(bpf->maps.cpus, sampler->n_cpus);

	int err = sampler_bpf__load(bpf);
	if (err == -EPERM)
		log_message("cannot load the BPF program: run as root, or with the capabilities "
			    "that profd(8) lists, CAP_BPF and CAP_PERFMON among them");
	else if (err < 0 && access("/sys/kernel/btf/vmlinux", R_OK) < 0)
		log_message("cannot load the BPF program: the kernel lacks CONFIG_DEBUG_INFO_BTF");
	else if (err < 0)
		log_error(err, "cannot load the BPF program");
	return err;
}

int sampler_new(const struct settings *settings, struct sampler **ret)
{
	int n_cpus = libbpf_num_possible_cpus();
	if (n_cpus < 0 || n_cpus > MAX_CPUS)
		return log_error(n_cpus < 0 ? n_cpus : -E2BIG, "cannot count the CPUs");
	struct sampler *sampler = malloc(sizeof(*sampler) + n_cpus * sizeof(struct cpu));
	if (!sampler)
		return log_error(-ENOMEM, "cannot start");
	*sampler = (struct sampler){ .settings = settings,
				     .cgroup_fd = -1,
				     .period_ns = NS_PER_S / settings->frequency_hz,
				     .ring_bytes = sampler_ring_bytes(
					     settings, sysconf(_SC_NPROCESSORS_ONLN)),
				     .n_cpus = n_cpus };
	for (int i = 0; i < n_cpus; i++)
		sampler->cpus[i] = (struct cpu){ .fds = { i, -1, -1, -1 }, .canary_fd = -1 };

	int err = (settings->cgroup[0] ? open_cgroup(sampler, settings->cgroup) : 0)
			  ?: load_program(sampler, settings) ?: events_attach(sampler->bpf, settings, &sampler->probes);
	if (err < 0)
		sampler_free(sampler);
	else
		*ret = sampler;
	return err;
}

int sampler_start(struct sampler *sampler)
{
	return events_start(sampler->bpf);
}

static void close_events(struct cpu *cpu)
{
	int *fds[] = { &cpu->fds.timer_fd, &cpu->fds.side_band_fd, &cpu->canary_fd };
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		close_cleanup(fds[i]);
		*fds[i] = -1;
	}
	cpu->canary_ns = 0;
	attachments_release(&cpu->counters);
}

void sampler_free(struct sampler *sampler)
{
	if (!sampler)
		return;
	for (int i = 0; i < sampler->n_cpus; i++) {
		close_events(&sampler->cpus[i]);
		close_cleanup(&sampler->cpus[i].fds.ring_fd);
	}
	attachments_release(&sampler->probes);
	sampler_bpf__destroy(sampler->bpf);
	close_cleanup(&sampler->cgroup_fd);
	free(sampler);
}

static int open_event(struct perf_event_attr attributes, int cgroup_fd, int cpu, int *ret_fd)
{
	attributes.type = PERF_TYPE_SOFTWARE;
	attributes.size = sizeof(attributes);
	*ret_fd = (int)syscall(SYS_perf_event_open, &attributes, cgroup_fd, cpu, -1,
			       PERF_FLAG_FD_CLOEXEC | (cgroup_fd >= 0 ? PERF_FLAG_PID_CGROUP : 0));
	return *ret_fd < 0 ? -errno : 0;
}

static int open_events(const struct sampler *sampler, struct cpu *cpu)
{
	const struct perf_event_attr timer = { .config = PERF_COUNT_SW_CPU_CLOCK,
					       .sample_period = sampler->period_ns,
					       .disabled = 1 };
	const struct perf_event_attr side_band = { .config = PERF_COUNT_SW_DUMMY,
						   .sample_type = PERF_SAMPLE_TIME,
						   .sample_id_all = 1,
						   .use_clockid = 1,
						   .clockid = CLOCK_BOOTTIME,
						   .mmap = 1,
						   .mmap2 = 1,
						   .comm = 1,
						   .comm_exec = 1,
						   .task = 1,
						   .ksymbol = 1,
						   .watermark = 1,
						   .wakeup_watermark = 1 };
	const struct perf_event_attr canary = { .config = PERF_COUNT_SW_DUMMY,
						.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED };
	int number = cpu->fds.number;
	int err = open_event(canary, -1, number, &cpu->canary_fd)
			  ?: open_event(side_band, sampler->cgroup_fd, number, &cpu->fds.side_band_fd)
			  ?: open_event(timer, sampler->cgroup_fd, number, &cpu->fds.timer_fd);
	if (!err && ioctl(cpu->fds.timer_fd, PERF_EVENT_IOC_SET_BPF,
			  bpf_program__fd(sampler->bpf->progs.profd_sample)) < 0)
		err = -errno;
	if (err < 0)
		close_events(cpu);
	return err;
}

static int explain_open_failure(int err)
{
	if (err != -EACCES && err != -EPERM)
		return log_error(err, "cannot open a perf event");
	log_message("cannot open a perf event: %s; see profd(8)",
		    perf_needs_admin()
			    ? "kernel.perf_event_paranoid is above 2, which needs CAP_SYS_ADMIN"
			    : "it needs CAP_PERFMON");
	return err;
}

/* All at once, because each update of this kind of map waits for every CPU. */
static int add_rings(struct sampler *sampler)
{
	CLEANUP(free) int *numbers = calloc(2 * (size_t)sampler->n_cpus, sizeof(int));
	if (!numbers)
		return -ENOMEM;
	int *fds = numbers + sampler->n_cpus;
	uint32_t n = 0;
	for (int i = 0; i < sampler->n_cpus; i++) {
		struct cpu_descriptors *cpu = &sampler->cpus[i].fds;
		if (cpu->timer_fd < 0 || cpu->ring_fd >= 0)
			continue;
		cpu->ring_fd = bpf_map_create(BPF_MAP_TYPE_RINGBUF, "profd_ring", 0, 0,
					      sampler->ring_bytes, NULL);
		if (cpu->ring_fd < 0)
			return cpu->ring_fd;
		numbers[n] = i;
		fds[n++] = cpu->ring_fd;
	}
	return n ? bpf_map_update_batch(bpf_map__fd(sampler->bpf->maps.rings), numbers, fds, &n,
					NULL)
		 : 0;
}

int sampler_open_cpus(struct sampler *sampler)
{
	read_text(ONLINE_PATH, sampler->online, sizeof(sampler->online));
	for (int i = 0; i < sampler->n_cpus; i++) {
		close_events(&sampler->cpus[i]);
		int err = open_events(sampler, &sampler->cpus[i]);
		if (err < 0 && err != -ENODEV) /* which an offline CPU gives */
			return explain_open_failure(err);
		if (!err &&
		    counters_open(&sampler->cpus[i].counters, sampler->settings, sampler->cgroup_fd,
				  i, sampler->bpf->progs.profd_count) < 0)
			return -EINVAL;
	}
	int err = add_rings(sampler);
	return err < 0 ? log_error(err, "cannot make the ring buffers") : 0;
}

bool sampler_cpus_changed(struct sampler *sampler)
{
	char online[sizeof(sampler->online)];
	read_text(ONLINE_PATH, online, sizeof(online));
	bool changed = strcmp(online, sampler->online) != 0;
	for (struct cpu *cpu = sampler->cpus; cpu < sampler->cpus + sampler->n_cpus; cpu++) {
		uint64_t count_and_time[2];
		if (cpu->canary_fd < 0 ||
		    read(cpu->canary_fd, count_and_time, sizeof(count_and_time)) <= 0)
			continue;
		changed |= count_and_time[1] == cpu->canary_ns;
		cpu->canary_ns = count_and_time[1];
	}
	return changed;
}

void sampler_describe(const struct sampler *sampler, struct worker_setup *setup)
{
	setup->cpus_map_fd = bpf_map__fd(sampler->bpf->maps.cpus);
	setup->control_map_fd = bpf_map__fd(sampler->bpf->maps.controls);
	setup->scan_ring_fd = bpf_map__autocreate(sampler->bpf->maps.scan_ring)
				      ? bpf_map__fd(sampler->bpf->maps.scan_ring)
				      : -1;
	setup->ring_bytes = sampler->ring_bytes;
	setup->n_possible_cpus = sampler->n_cpus;
	setup->n_cpus = 0;
	for (int i = 0; i < sampler->n_cpus; i++)
		if (sampler->cpus[i].fds.timer_fd >= 0)
			setup->cpus[setup->n_cpus++] = sampler->cpus[i].fds;
}

int sampler_cgroup_fd(const struct sampler *sampler)
{
	return sampler->cgroup_fd;
}
