/*
 * profd, with a worker that sees a machine of 256 CPUs. It takes profd's options. `-F` must be a
 * multiple of 99, and the machine that the worker sees is that many copies of the `--cgroup`.
 *
 * A relay process empties the kernel's rings into a clone of each for every copy. It deals out the
 * timer's samples, so each copy is sampled at 99 Hz and no sample is seen twice. Every copy gets
 * all else, with pids of its own. Each lags by another time, so they do not work in step. The
 * processes that are older than profd are not copied, and seem to have that many times the threads.
 *
 * The linker's --wrap puts this between the parts of profd, which are unchanged. The relay prints
 * its counts once a second.
 */
#include <linux/bpf.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <utlist.h>

#include "profd/kernel_clock.h"
#include "profd/monitor/sampling/loader.h"
#include "profd/monitor/sampling/sampler.h"
#include "profd/worker/jobs.h"
#include "profd/worker/ring_maps.h"
#include "profd/worker/worker.h"

/* A record is in its ring before its time, so the worker never finds only a part of a moment. */
#define EARLY_NS (20 * NS_PER_MS)
#define MIN_LAG_NS (30 * NS_PER_MS)
#define LAG_SPREAD_NS (3 * NS_PER_S)
#define TICK_NS (2 * NS_PER_MS)

enum {
	N_CPUS = 256,
	RATE_HZ = 99,
	MAX_SOURCES = 2 * N_CPUS + 1,
	PID_LIMIT = 1 << 22,
	PID_STRIDE = PID_LIMIT + 1021, /* so that copies differ in the low bits too */
	N_TICK_SLOTS = 2 * LAG_SPREAD_NS / TICK_NS,
};

struct held_record {
	struct held_record *prev, *next;
	int64_t time_ns;
	uint32_t size;
	_Alignas(8) uint8_t bytes[];
};

struct clone {
	struct ring_memory memory;
	struct held_record *queue;
};

/* One of the kernel's rings. */
struct source {
	struct ring_memory memory;
	int wake_fd; /* stands for it in the worker */
	bool wakes_at[N_TICK_SLOTS];
	struct clone *clones;
};

static struct source sources[MAX_SOURCES];
static size_t n_sources;
static uint32_t n_copies;
static bool is_older[PID_LIMIT];
static struct host real_host;
static volatile bool *has_doorbells; /* shared with the relay */
static struct {
	uint64_t ticks, others, events, dropped, ring_bytes;
} counts;

static void require(bool has_worked, const char *what)
{
	if (!has_worked) {
		perror(what);
		_exit(EXIT_FAILURE);
	}
}

static int64_t lag_ns(uint32_t copy)
{
	return MIN_LAG_NS + LAG_SPREAD_NS / n_copies * copy;
}

static bool is_copied(uint32_t pid)
{
	return pid && !is_older[pid % PID_LIMIT];
}

static void move_process(__u32 *pid, __u64 *start_ns, uint32_t copy)
{
	if (!is_copied(*pid))
		return;
	*pid += copy * PID_STRIDE;
	if (start_ns)
		*start_ns += lag_ns(copy);
}

static void move_task(struct sample_task *task, __u64 *start_ns, uint32_t copy)
{
	move_process(&task->pid, start_ns, copy);
	task->tid += copy * PID_STRIDE;
}

/* Each of these three makes a record that of @copy, or returns false if only the first gets it. */
static bool move_event(struct perf_event_header *header, uint32_t copy)
{
	__u32 *ids = (__u32 *)(header + 1);
	bool has_parent = header->type == PERF_RECORD_FORK || header->type == PERF_RECORD_EXIT;
	if ((!has_parent && header->type != PERF_RECORD_MMAP2 &&
	     header->type != PERF_RECORD_COMM) ||
	    !is_copied(ids[0]))
		return false;
	for (int i = 0; i < (has_parent ? 4 : 2); i++)
		move_process(&ids[i], NULL, copy);
	return true;
}

static bool move_note(struct note_record *note, uint32_t copy)
{
	if (note->kind == NOTE_MEMBER || note->kind == NOTE_RELEASE) {
		move_process(&note->id, NULL, copy);
		return is_copied(note->id % PID_STRIDE);
	}
	note->id += copy * PID_STRIDE;
	note->start_ns += lag_ns(copy);
	return true;
}

static bool move_run(struct run_record *run, uint32_t copy)
{
	move_task(&run->task, &run->start_ns, copy);
	move_process(&run->parent.pid, &run->parent.start_ns, copy);
	return is_copied(run->task.pid % PID_STRIDE);
}

static void move_sample(struct sample_record *sample, uint32_t copy)
{
	move_task(&sample->task, &sample->process_start_ns, copy);
	if (sample->cause.event == LOOK_EVENT) {
		sample->cause.wait.thread += copy * PID_STRIDE;
		sample->cause.wait.start_ns += lag_ns(copy);
	}
}

static bool move_record(void *record, size_t size, uint32_t copy)
{
	if (size == sizeof(struct note_record))
		return move_note(record, copy);
	if (((struct run_record *)record)->mark == RUN_RECORD_MARK)
		return move_run(record, copy);
	move_sample(record, copy);
	return true;
}

static void hold(struct source *source, const void *record, uint32_t size, uint32_t copy)
{
	struct held_record *held = malloc(sizeof(*held) + size);
	require(held, "malloc");
	void *bytes = memcpy(held->bytes, record, size);
	bool is_event = source->memory.holds_events;
	if (!(is_event ? move_event(bytes, copy) : move_record(bytes, size, copy)) && copy) {
		free(held);
		return;
	}
	int64_t *time_ns = (int64_t *)(held->bytes + (is_event ? size - sizeof(*time_ns) : 0));
	held->time_ns = *time_ns += lag_ns(copy);
	held->size = size;
	DL_APPEND(source->clones[copy].queue, held);
}

static void share_out(struct source *source, const void *record, uint32_t size)
{
	bool is_event = source->memory.holds_events;
	if (!is_event && size != sizeof(struct note_record) &&
	    !((const struct sample_record *)record)->cause.event) {
		static uint32_t turn;
		turn = turn + 1 < n_copies ? turn + 1 : 0;
		hold(source, record, size, turn);
		counts.ticks++;
		return;
	}
	*(is_event ? &counts.events : &counts.others) += n_copies;
	for (uint32_t copy = 0; copy < n_copies; copy++)
		hold(source, record, size, copy);
}

static void read_source(struct source *source)
{
	static _Alignas(8) uint8_t unwrapped[UINT16_MAX];
	const struct ring_memory *ring = &source->memory;
	for (uint64_t end = *ring->written; *ring->consumed != end;) {
		size_t offset = *ring->consumed % ring->size;
		const uint8_t *place = ring->data + offset;
		if (ring->holds_events) {
			size_t size = ((const struct perf_event_header *)place)->size;
			size_t first = MIN(size, ring->size - offset);
			memcpy(mempcpy(unwrapped, place, first), ring->data, size - first);
			share_out(source, unwrapped, size);
			*ring->consumed += size;
			continue;
		}
		uint32_t header = *(const _Atomic uint32_t *)place;
		if (header & BPF_RINGBUF_BUSY_BIT)
			return;
		uint32_t size = header & ~BPF_RINGBUF_DISCARD_BIT;
		if (size == header)
			share_out(source, place + BPF_RINGBUF_HDR_SZ, size);
		*ring->consumed += roundup(BPF_RINGBUF_HDR_SZ + size, 8);
	}
}

/* Returns whether the kernel would wake the worker. */
static bool write_record(const struct ring_memory *ring, const struct held_record *held)
{
	size_t header_size = ring->holds_events ? 0 : BPF_RINGBUF_HDR_SZ;
	uint64_t end = *ring->written + roundup(header_size + held->size, 8);
	uint64_t used = end - *ring->consumed;
	if (used < ring->size) {
		uint8_t *place = (uint8_t *)ring->data + *ring->written % ring->size;
		memcpy(mempcpy(place, &(uint64_t){ held->size }, header_size), held->bytes,
		       held->size);
		*(_Atomic uint64_t *)ring->written = end;
	} else {
		counts.dropped++;
	}
	return used >= ring->size / 4 || (ring->holds_events && *has_doorbells);
}

static void write_clones(struct source *source, int64_t last_ns, int64_t now_ns)
{
	bool wakes = false;
	for (struct clone *clone = source->clones; clone < source->clones + n_copies; clone++) {
		while (clone->queue && clone->queue->time_ns < now_ns + EARLY_NS) {
			CLEANUP(free) struct held_record *held = clone->queue;
			DL_DELETE(clone->queue, held);
			wakes |= write_record(&clone->memory, held);
		}
	}
	for (int64_t tick = last_ns / TICK_NS; tick < now_ns / TICK_NS; tick++) {
		wakes |= source->wakes_at[tick % N_TICK_SLOTS];
		source->wakes_at[tick % N_TICK_SLOTS] = false;
	}
	if (wakes)
		eventfd_write(source->wake_fd, 1);
}

static int *descriptor_of(struct worker_setup *setup, const struct ring_memory *ring)
{
	for (struct cpu_descriptors *cpu = setup->cpus; cpu < setup->cpus + setup->n_cpus; cpu++)
		if (cpu->number == ring->cpu)
			return ring->holds_events ? &cpu->side_band_fds[SIDE_RECORDS]
						  : &cpu->ring_fd;
	return &setup->scan_ring_fd;
}

/* Whenever the kernel would have woken the worker, each copy does so in its own time. */
static _Noreturn void relay(struct worker_setup *setup, pid_t worker)
{
	prctl(PR_SET_NAME, "relay");
	int epoll_fd = epoll_create1(0);
	for (struct source *source = sources; source < sources + n_sources; source++)
		require(epoll_ctl(epoll_fd, EPOLL_CTL_ADD, *descriptor_of(setup, &source->memory),
				  &(struct epoll_event){ EPOLLIN | EPOLLET, { source } }) == 0,
			"epoll_ctl");
	for (int64_t last_ns = kernel_clock_ns(CLOCK_BOOTTIME); getppid() == worker;) {
		struct epoll_event ready[MAX_SOURCES];
		int n_ready = epoll_wait(epoll_fd, ready, MAX_SOURCES, TICK_NS / NS_PER_MS);
		int64_t now_ns = kernel_clock_ns(CLOCK_BOOTTIME);
		for (int i = 0; i < n_ready; i++) {
			struct source *source = ready[i].data.ptr;
			for (uint32_t copy = 0; copy < n_copies; copy++)
				source->wakes_at[(now_ns + lag_ns(copy)) / TICK_NS % N_TICK_SLOTS] =
					true;
		}
		for (struct source *source = sources; source < sources + n_sources; source++) {
			read_source(source);
			write_clones(source, last_ns, now_ns);
		}
		if (now_ns / NS_PER_S != last_ns / NS_PER_S)
			dprintf(STDOUT_FILENO,
				"{\"pid\": %d, \"ticks\": %lu, \"others\": %lu, \"events\": %lu, "
				"\"dropped\": %lu, \"ring_bytes\": %lu}\n",
				getpid(), counts.ticks, counts.others, counts.events,
				counts.dropped, counts.ring_bytes);
		last_ns = now_ns;
	}
	_exit(EXIT_SUCCESS);
}

/* A page for the positions, and then the data twice over. */
static struct ring_memory make_ring(int cpu, bool holds_events, size_t size)
{
	size_t page = getpagesize();
	CLEANUP(close) int fd = memfd_create("ring", MFD_CLOEXEC);
	require(fd >= 0 && ftruncate(fd, (off_t)(page + size)) == 0, "memfd");
	uint8_t *memory = mmap(NULL, page + 2 * size, PROT_READ | PROT_WRITE,
			       MAP_SHARED | MAP_POPULATE, fd, 0);
	require(memory != MAP_FAILED &&
			mmap(memory + page + size, size, PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_FIXED | MAP_POPULATE, fd, (off_t)page) != MAP_FAILED,
		"mmap");
	return (struct ring_memory){ .cpu = cpu,
				     .holds_events = holds_events,
				     .data = memory + page,
				     .size = size,
				     .written = (_Atomic uint64_t *)memory,
				     .consumed = (_Atomic uint64_t *)(memory + page / 2) };
}

static void make_clones(struct source *source, const struct worker_setup *setup)
{
	struct settings usual = setup->settings;
	usual.frequency_hz = RATE_HZ;
	const struct ring_memory *real = &source->memory;
	size_t size = real->holds_events ? real->size : sampler_ring_bytes(&usual, N_CPUS);
	source->wake_fd = eventfd(0, EFD_NONBLOCK);
	source->clones = calloc(n_copies, sizeof(*source->clones));
	require(source->wake_fd >= 0 && source->clones, "clones");
	bool has_cpu = real->cpu != CPU_UNKNOWN;
	for (uint32_t copy = 0; copy < n_copies; copy++)
		source->clones[copy].memory = make_ring(
			has_cpu ? (int)((real->cpu + copy * setup->n_cpus) % N_CPUS) : CPU_UNKNOWN,
			real->holds_events, size);
	counts.ring_bytes += has_cpu ? n_copies * size : real->size;
}

static void list_older_processes(const struct worker_setup *setup)
{
	char text[PATH_MAX + 16];
	snprintf(text, sizeof(text), "%s/cgroup.procs", setup->cgroup_directory);
	CLEANUP(fclose) FILE *list = fopen(text, "r");
	require(list, text);
	while (fgets(text, sizeof(text), list))
		is_older[strtoul(text, NULL, 10) % PID_LIMIT] = true;
}

static int open_for_copy(struct host *host, const struct request *request)
{
	struct request real = *request;
	for (size_t i = 0; i < N_LINEAGE; i++)
		real.lineage.pids[i] %= PID_STRIDE;
	return real_host.open(host, &real);
}

static bool is_copy_running(struct host *host, uint32_t pid)
{
	return real_host.is_running(host, pid % PID_STRIDE);
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
typeof(loader_load) __real_loader_load, __wrap_loader_load;
typeof(doorbells_turn) __wrap_doorbells_turn;
typeof(jobs_new) __real_jobs_new, __wrap_jobs_new;
typeof(rings_add) __real_rings_add, __wrap_rings_add;
typeof(ring_maps_open) __real_ring_maps_open, __wrap_ring_maps_open;
typeof(worker_main) __real_worker_main, __wrap_worker_main;

int __wrap_loader_load(struct settings *settings, struct load_options options,
		       struct sampler_bpf **ret)
{
	options.n_cpus = MAX(options.n_cpus, N_CPUS);
	return __real_loader_load(settings, options, ret);
}

void __wrap_doorbells_turn(struct doorbells *doorbells, bool is_on)
{
	*has_doorbells = doorbells->are_on = is_on;
}

struct host *__wrap_jobs_new(struct shared_state *shared, int notify_fd)
{
	struct host *host = __real_jobs_new(shared, notify_fd);
	require(host, "jobs_new");
	real_host = *host;
	host->open = open_for_copy;
	host->is_running = is_copy_running;
	return host;
}

void __wrap_rings_add(UNUSED struct rings *rings, const struct ring_memory *memory)
{
	sources[n_sources++].memory = *memory;
}

int __wrap_ring_maps_open(UNUSED const struct worker_setup *setup, struct rings **ret)
{
	*ret = rings_new(n_sources * n_copies);
	require(*ret, "rings_new");
	for (size_t i = 0; i < n_sources * n_copies; i++)
		__real_rings_add(*ret, &sources[i / n_copies].clones[i % n_copies].memory);
	return 0;
}

static void map_sources(const struct worker_setup *setup)
{
	CLEANUP(free) struct rings *unused = NULL;
	n_sources = 0;
	require(__real_ring_maps_open(setup, &unused) == 0, "ring_maps_open");
}

int __wrap_worker_main(int shared_fd)
{
	static struct worker_setup real;
	struct shared_state *shared =
		mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, shared_fd, 0);
	has_doorbells = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	require(shared != MAP_FAILED && has_doorbells != MAP_FAILED, "mmap");
	real = shared->setup;
	n_copies = real.settings.frequency_hz / RATE_HZ;
	require(n_copies && n_copies * real.n_cpus <= N_CPUS, "-F");
	list_older_processes(&real);
	map_sources(&real);
	for (struct source *source = sources; source < sources + n_sources; source++) {
		make_clones(source, &real);
		*descriptor_of(&shared->setup, &source->memory) = source->wake_fd;
	}
	shared->setup.n_possible_cpus = MAX(real.n_possible_cpus, N_CPUS);

	pid_t worker = getpid(), child = fork();
	require(child >= 0, "fork");
	if (!child) {
		map_sources(&real); /* perf's rings are not inherited */
		relay(&real, worker);
	}
	return __real_worker_main(shared_fd);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
