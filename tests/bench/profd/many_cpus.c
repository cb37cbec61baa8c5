/*
 * Feeds the worker's own code the records of a busy 256-CPU machine at 99 Hz, made from snapshots
 * of a real program, and prints the share of one core that draining and storing them takes. usage:
 * many_cpus STATE-DIRECTORY COMMAND...
 */
#include <linux/bpf.h>
#include <sys/eventfd.h>

#include "../../support/tracee.h"
#include "abi/family.h"
#include "base/clock.h"
#include "profd/monitor/files/file_service.h"
#include "profd/monitor/sampling/sampler.h"
#include "profd/worker/jobs.h"
#include "profd/worker/ring_maps.h"
#include "profd/worker/worker.h"

enum {
	N_CPUS = 256,
	RATE_HZ = 99,
	N_SECONDS = 30,
	DRAINS_PER_SECOND = 3,
	N_SNAPSHOTS = 8192,
	PAGE = 4096,
};

/* The kernel's side of a ring: two pages of positions, then the data twice over. */
struct fake_ring {
	uint8_t *memory;
	uint64_t position;
};

static struct sample_record *take_record(const struct tracee *tracee)
{
	static const uint8_t saved_as[] = { SAVED_AX,  SAVED_DX,  SAVED_CX,  SAVED_BX,	SAVED_SI,
					    SAVED_DI,  SAVED_BP,  SAVED_SP,  SAVED_R8,	SAVED_R9,
					    SAVED_R10, SAVED_R11, SAVED_R12, SAVED_R13, SAVED_R14,
					    SAVED_R15, SAVED_IP };
	static uint8_t stack[TRACEE_MAX_STACK];
	struct snapshot snapshot = tracee_snapshot(tracee, stack);
	size_t size = snapshot.stacks[0].size & ~7;
	struct sample_record *record = malloc(sizeof(*record) + size);
	*record = (struct sample_record){ .cause.weight = NS_PER_S / RATE_HZ,
					  .flags = SAMPLE_HAS_USER,
					  .process_start_ns = 1,
					  .entry_sp = tracee->entry_sp,
					  .task = { .pid = tracee->pid },
					  .stacks = { { .address = snapshot.stacks[0].address,
							.size = size } } };
	for (size_t i = 0; i < ARRAY_SIZE(saved_as); i++)
		record->registers[saved_as[i]] = snapshot.registers[i];
	memcpy(record + 1, stack, size);
	return record;
}

static int make_file(size_t size)
{
	int fd = memfd_create("ring", MFD_CLOEXEC);
	return ftruncate(fd, (off_t)size) < 0 ? -1 : fd;
}

/* False if the ring is full. */
static bool produce(struct fake_ring *ring, uint64_t ring_bytes, const struct sample_record *record)
{
	uint32_t size = sizeof(*record) + record->stacks[0].size;
	if (ring->position + BPF_RINGBUF_HDR_SZ + size - *(uint64_t *)ring->memory > ring_bytes)
		return false;
	uint8_t *place = ring->memory + 2 * PAGE + ring->position % ring_bytes;
	memcpy(place, &size, sizeof(size));
	memcpy(place + BPF_RINGBUF_HDR_SZ, record, size);
	ring->position += BPF_RINGBUF_HDR_SZ + size;
	*(uint64_t *)(ring->memory + PAGE) = ring->position;
	return true;
}

static void on_sample(void *pipeline, const struct sample_record *record, size_t size, int cpu)
{
	pipeline_add_sample(pipeline, record, size, cpu);
}

static void set_up(struct worker *worker, struct fake_ring *rings, const char *directory, pid_t pid)
{
	static struct sampler_control control;
	struct worker_setup *setup = &worker->shared->setup;
	setup->settings = settings_defaults();
	setup->scan_ring_fd = -1;
	setup->n_sampled_cpus = N_CPUS;
	setup->settings.pids = (struct pid_list){ { pid }, 1 };
	static uint8_t family[N_POSSIBLE_PIDS];
	family[pid] = true;
	snprintf(setup->settings.state_directory, PATH_MAX, "%s", directory);
	setup->ring_bytes = sampler_ring_bytes(&setup->settings, N_CPUS);
	for (; setup->n_cpus < N_CPUS; setup->n_cpus++) {
		size_t size = 2 * (PAGE + setup->ring_bytes);
		int fd = make_file(size);
		setup->cpus[setup->n_cpus] = (struct cpu_descriptors){
			.number = (int)setup->n_cpus, .side_band_fd = make_file(MIB), .ring_fd = fd
		};
		rings[setup->n_cpus].memory =
			mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	}
	if (file_service_start((struct process_scope){ -1, family }, setup->channel_fds) < 0)
		abort();
	int notify_fd = eventfd(0, 0);
	worker->host = jobs_new(worker->shared, notify_fd);
	worker->pipeline = pipeline_new(&(struct pipeline_setup){
		.host = worker->host,
		.totals = &worker->shared->totals,
		.control = &control,
		.busy_tag = worker->shared->busy_tags,
		.events = &setup->settings.events,
		.max_open_files = 512,
		.settings.max_memory_bytes = setup->settings.max_memory_bytes });
	if (!worker->pipeline || ring_maps_open(setup, &worker->rings) < 0 ||
	    history_writer_open(&worker->writer, worker->shared, 0, notify_fd) < 0)
		abort();
}

static void take(struct worker *worker, bool is_last)
{
	struct profile *next =
		history_writer_take(&worker->writer, pipeline_profile(worker->pipeline), is_last);
	if (next)
		pipeline_renew(worker->pipeline, next);
}

static void drain(struct worker *worker, int64_t now_ns, int64_t wall_offset_ns)
{
	struct pipeline *pipeline = worker->pipeline;
	pipeline_set_time(pipeline, now_ns, wall_offset_ns);
	rings_drain(worker->rings, now_ns,
		    &(struct ring_reader){ .on_sample = on_sample, .context = pipeline });
	for (; pipeline_status(pipeline).n_pending; usleep(1000))
		jobs_finish(jobs_collect(worker->host));
	pipeline_advance(pipeline, 0);
	if (history_writer_advance(
		    &worker->writer, pipeline_profile(pipeline),
		    &(struct moment){ .wall_ns = now_ns + wall_offset_ns,
				      .monotonic_ns = now_ns,
				      .kept = totals_kept(&worker->shared->totals) })) {
		take(worker, false);
		history_writer_write(&worker->writer);
	}
}

int main(int argc, char **argv)
{
	static struct sample_record *records[N_SNAPSHOTS];
	static struct fake_ring rings[N_CPUS];
	static struct shared_state shared;
	static struct worker worker = { .shared = &shared };
	struct tracee tracee;
	if (argc < 3)
		return 2;
	tracee_start(&tracee, argv + 2);
	for (size_t i = 0; i < N_SNAPSHOTS; i++)
		records[i] = tracee_run_for(&tracee, i ? 100 : 300000) ? take_record(&tracee)
								       : records[0];
	set_up(&worker, rings, argv[1], tracee.pid);

	int64_t now_ns = clock_ns(CLOCK_BOOTTIME), cpu_ns = 0;
	int64_t wall_offset_ns = clock_ns(CLOCK_REALTIME) - now_ns - N_SECONDS * NS_PER_S;
	uint64_t n_dropped = 0;
	for (int tick = 1; tick <= N_SECONDS * RATE_HZ; tick++) {
		for (int cpu = 0; cpu < N_CPUS; cpu++) {
			struct sample_record *record = records[random() % N_SNAPSHOTS];
			record->time_ns = now_ns + random() % (NS_PER_S / RATE_HZ);
			record->task.tid = 1 + cpu;
			n_dropped += !produce(&rings[cpu], shared.setup.ring_bytes, record);
		}
		now_ns += NS_PER_S / RATE_HZ;
		if (tick % (RATE_HZ / DRAINS_PER_SECOND))
			continue;
		/* The other threads' time counts, and this thread's making of records does not. */
		cpu_ns -= clock_ns(CLOCK_THREAD_CPUTIME_ID);
		drain(&worker, now_ns, wall_offset_ns);
		cpu_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
	}
	take(&worker, true);
	history_writer_finish(&worker.writer);
	cpu_ns += clock_ns(CLOCK_PROCESS_CPUTIME_ID) - clock_ns(CLOCK_THREAD_CPUTIME_ID);
	printf("{\"cores\": %.4f, \"kept\": %lu, \"complete\": %lu, \"dropped\": %lu, \"ring_bytes\": %lu}\n",
	       (double)cpu_ns / (N_SECONDS * NS_PER_S), totals_kept(&shared.totals),
	       shared.totals.kept[UNWIND_COMPLETE], n_dropped, rings_bytes(worker.rings));
	tracee_end(&tracee);
	return 0;
}
