/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * The program that follows each process's size, and samples what takes it to new ground. Unlike a
 * counter of faults, the tracepoint comes after the change, so it has the size of a huge page, and
 * it sees what a system call fills in or gives back.
 */
#pragma once

#include "abi/high_water.h"
#include "core/take_sample.h"
#include "event/lifetimes.h"
#include "event/pace.h"

const volatile __u32 growth_event;
const volatile __u32 growth_samples_per_s;

enum {
	MEAN_DELAY_PAGES = 16,
	MAX_DELAY_BYTES = 256 * 1024,
	SIZE_PRECISION = 32, /* the daemon is told of a change by one part in this many */
};

struct process_size {
	struct high_water water;
	__u64 exec_count; /* plus one, so that a new entry is of no program */
	__u64 told_bytes;
	__u64 is_claimed; /* by one of its threads */
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct process_size);
} process_sizes SEC(".maps");

/* Nearly every fault follows one of the same thread, and leaves its process far from the next look.
 */
struct growth_cpu {
	__u64 thread; /* and its run */
	__u64 calm_from_bytes, calm_until_bytes;
	struct pace pace;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct growth_cpu);
} growth_cpus SEC(".maps");

/*
 * The counts move in batches of pages, so the fault that shows a step may always be the same one of
 * a loop. A few more pass first, at random.
 */
static __always_inline bool is_due(const struct high_water *water, __u64 bytes)
{
	__u64 distance = high_water_distance(water, bytes);
	return distance >= water->step_bytes && (distance >= water->step_bytes + MAX_DELAY_BYTES ||
						 bpf_get_prandom_u32() % MEAN_DELAY_PAGES == 0);
}

/* Returns whether the ring had room. */
__noinline int send_size(__u64 bytes)
{
	struct sampler_control *control = first_value(&controls);
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 cpu = bpf_get_smp_processor_id();
	void *ring = bpf_map_lookup_elem(&rings, &cpu);
	if (!control || !ring || !has_room(ring, SHARE_OF_GROWTH, sizeof(struct run_record)))
		return false;
	struct run_record run;
	describe_run(task, RUN_SIZE, &run);
	run.resident_bytes = bytes;
	introduce_cgroup(task, control);
	return send_run(&run);
}

static __always_inline void tell_size(struct task_struct *task, struct process_size *size,
				      struct sampler_control *control)
{
	__u64 bytes = resident_bytes(task->mm);
	__u64 told = size->told_bytes, slack = told / SIZE_PRECISION;
	if ((bytes < MIN_RESIDENT_BYTES && told < MIN_RESIDENT_BYTES) ||
	    (bytes <= told + slack && bytes >= told - slack))
		return;
	introduce(task, process_id(task), control);
	if (send_size(bytes))
		size->told_bytes = bytes;
}

SEC("tp_btf/rss_stat")
int profd_grow(struct mm_struct **arguments)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct mm_struct *mm = task->mm;
	/* Reclaim and fork change the counts of another process. */
	if (arguments[0] != mm || (int)(long)arguments[1] == MM_FILEPAGES)
		return 0;
	struct growth_cpu *cpu = first_value(&growth_cpus);
	__u64 bytes = held_bytes(mm), thread = task->self_exec_id << 32 | (__u32)task->pid;
	if (!cpu ||
	    (cpu->thread == thread &&
	     is_within(bytes, cpu->calm_from_bytes, cpu->calm_until_bytes)) ||
	    !is_in_scope(task))
		return 0;
	struct process_size *size = bpf_task_storage_get(&process_sizes, task->group_leader, 0, 0);
	bool is_known = size && size->exec_count == task->self_exec_id + 1;
	__u64 middle = is_known ? size->water.bytes : 0;
	__u64 step = is_known ? size->water.step_bytes : MIN_SIZE_STEP_BYTES;
	cpu->thread = thread;
	cpu->calm_from_bytes = middle > step ? middle - step + 1 : 0;
	cpu->calm_until_bytes = middle + step;
	/* Most processes never get as far as needing an entry. */
	if (is_known ? !is_due(&size->water, bytes) : bytes < MIN_SIZE_STEP_BYTES)
		return 0;

	struct sampler_control *control = first_value(&controls);
	struct pace *pace = &cpu->pace;
	if (!control || !control->are_events_on || !has_user_context(task) || !process_id(task))
		return 0;
	size = bpf_task_storage_get(&process_sizes, task->group_leader, 0,
				    BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!size || __sync_lock_test_and_set(&size->is_claimed, 1))
		return 0;
	__u64 now_ns = bpf_ktime_get_ns();
	if (size->exec_count != task->self_exec_id + 1) {
		high_water_start(&size->water, bytes, now_ns);
		size->exec_count = task->self_exec_id + 1;
		size->told_bytes = 0;
	}
	__u64 gain = high_water_move(&size->water, bytes, now_ns, bpf_get_prandom_u32());
	cpu->thread = 0;
	tell_size(task, size, control);
	barrier();
	size->is_claimed = 0;

	if (!gain || !pace_takes(pace, now_ns, 1000000000, growth_samples_per_s))
		return 0;
	/* With no kernel frames, for they would be those of the fault every time. */
	struct sample_cause cause = { .event = growth_event,
				      .stride = pace->stride,
				      .weight = gain };
	take_sample(arguments, &cause, false, SHARE_OF_GROWTH);
	return 0;
}
