#include "profd/monitor/sampling/sampler.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "abi/record.h"
#include "base/clock.h"
#include "profd/log.h"
#include "profd/monitor/sampling/counters.h"
#include "profd/monitor/sampling/cpu_lists.h"
#include "profd/monitor/sampling/events.h"
#include "profd/monitor/sampling/family.h"
#include "profd/monitor/sampling/loader.h"
#include "sampler.skel.h"

struct cpu {
	struct cpu_descriptors fds;
	int new_cgroup_fds[N_SIDE_RINGS]; /* the side band of a cgroup that was made again */
	int canary_fd;			  /* counts time for as long as the CPU stays online */
	uint64_t canary_ns;
	attachments counters;
};

struct sampler {
	const struct settings *settings;
	struct sampler_bpf *bpf;
	attachments probes;
	struct heap_files heap_files;
	const struct cgroup_scope *scope;
	volatile uint8_t *family; /* NULL without --pid */
	bool binds_side_band;	  /* to the cgroup */
	bool hears_outsiders;
	uint64_t period_ns;
	uint64_t ring_bytes;
	struct cpu_lists lists;
	int n_cpus; /* possible ones */
	struct cpu cpus[];
};

bool perf_needs_admin(void)
{
	return read_number_at(AT_FDCWD, "/proc/sys/kernel/perf_event_paranoid") > 2;
}

/* A ring holds a few of the largest stacks, and the usual ones through a long wait for a CPU. */
uint64_t sampler_ring_bytes(const struct settings *settings, uint64_t n_online)
{
	uint64_t wanted = MAX(settings->frequency_hz * (settings->is_recording ? 16 : 4) * KIB,
			      4 * settings->stack_bytes);
	/* Other events come in bursts. */
	if (event_list_has_named(&settings->events))
		wanted = MAX(wanted, settings->is_recording ? 32 * MIB : 16 * MIB);
	uint64_t allowed = MAX(MIN(32 * MIB, 128 * MIB / n_online), 2 * settings->stack_bytes);
	uint64_t bytes = MAX(64 * KIB, (uint64_t)getpagesize());
	while (bytes < MIN(wanted, allowed))
		bytes *= 2;
	return bytes;
}

static int open_event(struct perf_event_attr attributes, int cgroup_fd, int cpu, int *ret_fd)
{
	attributes.type = PERF_TYPE_SOFTWARE;
	attributes.size = sizeof(attributes);
	*ret_fd = (int)syscall(SYS_perf_event_open, &attributes, cgroup_fd, cpu, -1,
			       PERF_FLAG_FD_CLOEXEC | (cgroup_fd >= 0 ? PERF_FLAG_PID_CGROUP : 0));
	return *ret_fd < 0 ? -errno : 0;
}

/* It cannot be where the perf_event controller is on cgroup v1, or is not built. */
static bool can_bind_to(int cgroup_fd)
{
	CLEANUP(close) int fd = -1;
	int err = open_event((struct perf_event_attr){ .config = PERF_COUNT_SW_DUMMY }, cgroup_fd,
			     sched_getcpu(), &fd);
	return err != -ENOENT && err != -EINVAL;
}

static int follow_family(struct sampler *sampler)
{
	if (!sampler->settings->pids.n)
		return 0;
	int err = attachments_take(&sampler->probes,
				   bpf_program__attach_trace(sampler->bpf->progs.profd_inherit))
			  ?: family_map(bpf_map__fd(sampler->bpf->maps.family),
					&sampler->settings->pids, &sampler->family);
	return err < 0 ? log_error(err, "cannot follow the processes' children") : 0;
}

struct process_scope sampler_scope(const struct sampler *sampler)
{
	return (struct process_scope){ sampler->scope->fd, sampler->family };
}

static int attach_programs(struct sampler *sampler)
{
	int err = sampler->hears_outsiders
			  ? attachments_take(
				    &sampler->probes,
				    bpf_program__attach_trace(sampler->bpf->progs.profd_member))
			  : 0;
	return err < 0 ? log_error(err, "cannot follow the sampled processes")
		       : events_attach(sampler->bpf, sampler->settings, sampler_scope(sampler),
				       &sampler->probes, &sampler->heap_files);
}

int sampler_new(struct settings *settings, const struct cgroup_scope *scope, struct sampler **ret)
{
	int n_cpus = libbpf_num_possible_cpus();
	if (n_cpus < 0 || n_cpus > MAX_CPUS)
		return log_error(n_cpus < 0 ? n_cpus : -E2BIG, "cannot count the CPUs");
	struct sampler *sampler = malloc(sizeof(*sampler) + n_cpus * sizeof(struct cpu));
	if (!sampler)
		return log_error(-ENOMEM, "cannot start");
	bool binds_side_band = scope->fd >= 0 && can_bind_to(scope->fd);
	*sampler = (struct sampler){
		.settings = settings,
		.scope = scope,
		.binds_side_band = binds_side_band,
		.hears_outsiders = settings->pids.n || (scope->fd >= 0 && !binds_side_band),
		.period_ns = NS_PER_S / settings->frequency_hz,
		.ring_bytes = sampler_ring_bytes(settings, sysconf(_SC_NPROCESSORS_ONLN)),
		.n_cpus = n_cpus
	};
	for (int i = 0; i < n_cpus; i++)
		sampler->cpus[i] = (struct cpu){ .fds = { i, { -1, -1 }, { -1, -1 }, -1 },
						 .new_cgroup_fds = { -1, -1 },
						 .canary_fd = -1 };

	const struct load_options options = { .cgroup_id = scope->id,
					      .hears_outsiders = sampler->hears_outsiders,
					      .n_cpus = n_cpus };
	int err = loader_load(settings, options, &sampler->bpf) ?: follow_family(sampler) ?: attach_programs(sampler);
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

static void close_all(int *fds, size_t n)
{
	for (size_t i = 0; i < n; i++) {
		close_cleanup(&fds[i]);
		fds[i] = -1;
	}
}

static bool is_online(const struct cpu_descriptors *cpu)
{
	return cpu->side_band_fds[SIDE_RECORDS] >= 0;
}

static void close_events(struct cpu *cpu)
{
	close_all(cpu->fds.timer_fds, N_CPU_TIMERS);
	close_all(cpu->fds.side_band_fds, N_SIDE_RINGS);
	close_all(cpu->new_cgroup_fds, N_SIDE_RINGS);
	close_all(&cpu->canary_fd, 1);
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
	family_unmap(sampler->family);
	sampler_bpf__destroy(sampler->bpf);
	free(sampler);
}

/* The kernel writes to the newest event first, so a record is there when its doorbell rings. */
static int open_side_band(const struct sampler *sampler, int cpu, int ret_fds[N_SIDE_RINGS])
{
	int err = 0;
	for (size_t i = 0; !err && i < N_SIDE_RINGS; i++) {
		bool has_records = i == SIDE_RECORDS;
		const struct perf_event_attr ring = {
			.config = PERF_COUNT_SW_DUMMY,
			.sample_type = PERF_SAMPLE_TIME,
			.sample_id_all = has_records,
			.use_clockid = 1,
			.clockid = CLOCK_BOOTTIME,
			.watermark = 1,
			.wakeup_watermark = has_records ? SIDE_RECORDS_BYTES / 4 : 1
		};
		struct perf_event_attr all = ring;
		all.mmap = all.task = 1;
		all.mmap2 = all.comm = all.comm_exec = all.ksymbol = has_records;
		err = open_event(all, sampler->binds_side_band ? sampler->scope->fd : -1, cpu,
				 &ret_fds[i]);
		/* The cgroup has gone, and the next one of its name will need a ring. */
		if (err == -ENOENT)
			err = open_event(ring, -1, cpu, &ret_fds[i]);
	}
	return err;
}

static int open_timers(const struct sampler *sampler, struct cpu *cpu)
{
	const struct perf_event_attr timer = { .config = PERF_COUNT_SW_CPU_CLOCK,
					       .sample_period = sampler->period_ns,
					       .disabled = 1 };
	const struct perf_event_attr canary = { .config = PERF_COUNT_SW_DUMMY,
						.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED };
	int err = open_event(canary, -1, cpu->fds.number, &cpu->canary_fd);
	for (int *fd = cpu->fds.timer_fds; !err && fd < cpu->fds.timer_fds + N_CPU_TIMERS; fd++) {
		err = open_event(timer, -1, cpu->fds.number, fd);
		if (!err && ioctl(*fd, PERF_EVENT_IOC_SET_BPF,
				  bpf_program__fd(sampler->bpf->progs.profd_sample)) < 0)
			err = -errno;
	}
	return err;
}

/* An isolated CPU keeps its side band, which interrupts nothing, since its processes may move. */
static int open_events(const struct sampler *sampler, struct cpu *cpu)
{
	int number = cpu->fds.number;
	int err = open_side_band(sampler, number, cpu->fds.side_band_fds);
	if (!err &&
	    (!sampler->lists.is_isolated[number] || sampler->settings->samples_isolated_cpus))
		err = open_timers(sampler, cpu);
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
		if (!is_online(cpu) || cpu->ring_fd >= 0)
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
	cpu_lists_read(&sampler->lists);
	for (int i = 0; i < sampler->n_cpus; i++) {
		close_events(&sampler->cpus[i]);
		int err = open_events(sampler, &sampler->cpus[i]);
		if (err < 0 && err != -ENODEV) /* which an offline CPU gives */
			return explain_open_failure(err);
		if (cpu_is_sampled(&sampler->cpus[i].fds) &&
		    counters_open(&sampler->cpus[i].counters, sampler->settings, i,
				  sampler->bpf->progs.profd_count) < 0)
			return -EINVAL;
	}
	int err = add_rings(sampler);
	return err < 0 ? log_error(err, "cannot make the ring buffers") : 0;
}

bool sampler_cpus_changed(struct sampler *sampler)
{
	struct cpu_lists lists;
	cpu_lists_read(&lists);
	bool changed = memcmp(&lists, &sampler->lists, sizeof(lists)) != 0;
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
	setup->heap_files = sampler->heap_files;
	setup->ring_bytes = sampler->ring_bytes;
	setup->n_possible_cpus = sampler->n_cpus;
	setup->hears_outsiders = sampler->hears_outsiders;
	setup->n_cpus = setup->n_sampled_cpus = 0;
	for (int i = 0; i < sampler->n_cpus; i++) {
		const struct cpu_descriptors *cpu = &sampler->cpus[i].fds;
		if (is_online(cpu))
			setup->cpus[setup->n_cpus++] = *cpu;
		setup->n_sampled_cpus += cpu_is_sampled(cpu);
	}
}

int sampler_open_census(const struct sampler *sampler)
{
	return bpf_iter_create(bpf_link__fd(sampler->bpf->links.profd_census));
}

int sampler_follow_cgroup(struct sampler *sampler)
{
	sampler->bpf->bss->only_cgroup = sampler->scope->id;
	for (struct cpu *cpu = sampler->cpus; cpu < sampler->cpus + sampler->n_cpus; cpu++) {
		if (!sampler->binds_side_band || !is_online(&cpu->fds))
			continue;
		int fds[N_SIDE_RINGS] = { -1, -1 };
		int err = open_side_band(sampler, cpu->fds.number, fds);
		for (size_t i = 0; !err && i < N_SIDE_RINGS; i++)
			if (ioctl(fds[i], PERF_EVENT_IOC_SET_OUTPUT, cpu->fds.side_band_fds[i]) < 0)
				err = -errno;
		close_all(cpu->new_cgroup_fds, N_SIDE_RINGS);
		memcpy(cpu->new_cgroup_fds, fds, sizeof(fds));
		if (err < 0)
			return err;
	}
	return 0;
}
