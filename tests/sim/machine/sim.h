/*
 * A machine on paper around the real pipeline. A test makes its processes fork, map and run; the
 * machine writes the records that the kernel would, and remembers the truth of each sample. Time
 * passes, jobs run and the pipeline gets a turn only when the test says so. Whatever reaches the
 * live table is held against the truth.
 */
#pragma once

#include <setjmp.h>
#include <stdarg.h>

#include "pipeline/pipeline.h"

#include <cmocka.h>

enum {
	FIRST_PID = 100,
	N_PIDS = 8, /* few, so that they are soon used again */
	N_LIBRARIES = 7,
	JVM_LIBRARY = 6, /* by its name alone, and no reader can be started for it */
	N_FUNCTIONS = 4, /* in each; the first is a root */
	N_PLACES = 3,	 /* for a library in a process; the first is its program's */
	N_CODE_PLACES = 4,
	N_KERNEL_PLACES = 2,
	MAX_DEPTH = 8,
	ALLOCATION_BYTES = 1000,
	NO_LIBRARY = -1,
};

/* Their places in the pipeline's list. */
enum sim_event {
	TICK,
	WAIT,
	ALLOCATION,
};

struct sim_process {
	bool is_alive;
	unsigned program; /* a number for each fork and each exec */
	uint64_t start_ns, exec_count, entry_sp;
	struct {
		int library;
		uint64_t address;
	} places[N_PLACES];
	unsigned codes[N_CODE_PLACES]; /* a number for each function that it compiled, or 0 */
	bool has_compiled;
	int perf_map_fd; /* of the pid, so that it outlives the process; or -1 */
};

/* A sample's tid is its index among these. */
struct truth {
	enum sim_event event;
	int64_t time_ns, end_ns;
	uint32_t pid;
	unsigned program;
	size_t depth;
	struct true_frame {
		char name[32];
		int library;
	} frames[MAX_DEPTH + 2]; /* leaf first */

	/* What has been seen of it in the live table. */
	unsigned n_seen;
	uint64_t weight;
	bool is_whole; /* its stack, when last seen: to the root, and with every name */
};

struct sim_job {
	struct job *job;
	enum job_kind kind;
	int64_t due_ns;
};

struct sim_record {
	enum {
		RECORD_SAMPLE,
		RECORD_NOTE,
		RECORD_EVENT
	} kind;
	void *bytes;
	size_t size;
};

struct sim {
	struct host host;
	struct sim *earlier;
	unsigned seed, random_state;
	int64_t now_ns;

	/* For a test to set at any time. */
	int64_t max_job_delay_ns;
	int64_t stalled_until_ns[N_JOB_KINDS];
	bool is_missing[N_LIBRARIES];
	bool is_on_other_mount[N_LIBRARIES];
	bool withholds_names; /* compilers write them only with sim_write_names() */
	size_t padding_bytes; /* of each copy of a stack */
	bool is_padding_random;

	struct sim_process processes[N_PIDS];
	unsigned kernel_codes[N_KERNEL_PLACES];
	unsigned n_programs, n_codes, n_addresses;
	bool is_losing_events;
	ARRAY(struct sim_record) records;
	ARRAY(struct sim_job) jobs;
	struct job *jobs_run;
	uint64_t busy_tag;

	struct pipeline *pipeline;
	struct pipeline_settings settings;
	bool is_recording;
	struct totals totals;
	struct sampler_control control;
	int64_t expired_ns;
	unsigned n_overdue_writes, n_readers_requested;
	ARRAY(struct truth) truths;
};

/* driver.c: the pipeline's turns. Processes that are made before sim_start() are older than it. */
struct sim *sim_new(unsigned seed);
void sim_start(struct sim *sim);
void sim_set_memory(struct sim *sim, uint64_t bytes_beyond_fixed);
void sim_turn(struct sim *sim);
/* Lets time pass, with jobs and turns as the worker would have them. */
void sim_run(struct sim *sim, int64_t duration_ns);
/* Returns how long the answer took. */
int64_t sim_ask(struct sim *sim, enum urgency urgency);
void sim_renew(struct sim *sim);
/* Ends all that goes on, and checks that every sample is accounted for. */
void sim_stop(struct sim *sim);
/* Ends every process, and checks that nothing is left of them. */
void sim_empty(struct sim *sim);

/* Below @limit, by the seed. */
uint64_t sim_random(struct sim *sim, uint64_t limit);

/* Is printed only with SIM_SEED set. */
PRINTF(2) void sim_log(const struct sim *sim, const char *format, ...);

#define sim_expect(sim, condition, format, ...)                                     \
	do {                                                                        \
		if (!(condition))                                                   \
			fail_msg("SIM_SEED=%u: " format, (sim)->seed, __VA_ARGS__); \
	} while (0)

/* host.c: the clock, the jobs and the files. */
void sim_host_init(struct sim *sim);
int64_t sim_wall_ns(const struct sim *sim);
/* Runs those that are due. They finish in the next turn. */
void sim_run_jobs(struct sim *sim);

/* kernel.c: what processes do, and the records of it. Each takes a microsecond. */
static inline struct sim_process *sim_process(struct sim *sim, uint32_t pid)
{
	return &sim->processes[pid - FIRST_PID];
}

/* With a @parent of 0, it has no mappings until its exec. */
void sim_fork(struct sim *sim, uint32_t parent, uint32_t pid);
void sim_exec(struct sim *sim, uint32_t pid, int library);
void sim_map(struct sim *sim, uint32_t pid, size_t place, int library);
void sim_exit(struct sim *sim, uint32_t pid);
void sim_compile(struct sim *sim, uint32_t pid, size_t place);
void sim_write_names(struct sim *sim, uint32_t pid);
void sim_load_kernel_code(struct sim *sim, size_t place);
/* The side band is full until the next turn. */
void sim_lose_events(struct sim *sim);

/* Where a sample is. It has a root in the program, and calls through the other places. */
struct sim_stack {
	size_t n_calls;
	size_t places[MAX_DEPTH - 1];
	bool is_in_code, is_in_kernel;
	size_t code_place, kernel_place; /* N_KERNEL_PLACES is the kernel proper */
};

/* Returns its index among the truths. */
size_t sim_sample(struct sim *sim, uint32_t pid, enum sim_event event, struct sim_stack stack);
/* Ends a wait, or frees an allocation. */
void sim_end(struct sim *sim, size_t sample);

/* These are for host.c. */
void sim_write_maps(struct sim *sim, uint32_t pid, FILE *out);
void sim_write_kallsyms(const struct sim *sim, FILE *out);

/* truth.c: checks the samples of the live table, and takes them out of it. */
void sim_check_samples(struct sim *sim);
