/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/* What the BPF program and the daemon share: a sample's layout, and the maps that steer it. */
#pragma once

#include "abi/process_config.h"
#include "abi/runtime_record.h"
#include "arch/arch.h"

enum {
	STACK_PAGE_BYTES = ARCH_MIN_PAGE_BYTES,
	MAX_STACK_COPY_BYTES = 1024 * 1024,
	N_HOLE_WORDS = MAX_STACK_COPY_BYTES / STACK_PAGE_BYTES / 64 + 1,
	MAX_KERNEL_FRAMES = 127,
	MAX_CGROUP_NAMES_BYTES = 2048,
	TASK_NAME_SIZE = 16,
	CODE_COPY_BYTES = 48,
};

#define FIRST_PID_NAMESPACE 0xeffffffcU /* its inode */

enum sample_flag {
	SAMPLE_HAS_USER = 1 << 0, /* there is a user context, and the registers are its */
	SAMPLE_32_BIT = 1 << 1,
	SAMPLE_TOP_GUESSED = 1 << 2,	 /* a stack's end was unknown, so a hint sized its copy */
	SAMPLE_MIDDLE_LEFT_OUT = 1 << 3, /* the inner and outer copies are the ends of one stack */
	SAMPLE_OFF_OWN_STACK = 1 << 4,	 /* STACK_LEFT ends at the top of the thread's own stack */
};

enum stack_role {
	STACK_INNER, /* it holds the stack pointer */
	STACK_OUTER, /* the one that a signal interrupted, or the far end of the inner one */
	STACK_LEFT,  /* the other of a runtime's two, or the thread's own while it is on another */
	N_STACK_COPIES,
};

struct stack_extent {
	__u64 address;
	__u64 size;
	__u64 holes[N_HOLE_WORDS]; /* a bit for each unreadable page, from that of @address */
};

/* Where and since when a process may have read the scripts that it runs. */
struct script_context {
	__u64 since_ns; /* the start of the process, or of the ancestor that it is a fork of */
	__u64 root_inode;
	__u32 root_mount;
	__u32 mount_namespace;
};

/* Who was running. It has no padding, so that it can be compared by bytes. */
struct sample_task {
	__u64 cgroup_id;
	__u32 pid; /* in profd's pid namespace, or 0 outside it */
	__u32 tid;
	__u32 uid;
	__u32 is_privileged; /* its own user may not trace it */
	char comm[TASK_NAME_SIZE];
	char thread[TASK_NAME_SIZE];
	struct script_context scripts; /* zeros, unless the sample has an interpreter's frames */
};

/* As <profd.h> lays them out in applications, so this can never change. */
enum {
	THREAD_LABELS_MAGIC = 0x6c627031,
	MAX_THREAD_LABELS = 8,
	LABEL_KEY_BYTES = 32, /* with a NUL, as is the next */
	LABEL_VALUE_BYTES = 96,
};

struct thread_labels_head {
	__u32 magic;
	__u32 n_slots;
	__u64 owner; /* see arch_owns_labels() */
};

struct thread_label {
	char key[LABEL_KEY_BYTES];
	char value[LABEL_VALUE_BYTES]; /* empty in a free slot */
};

/* What the kernel knows of a thread that is off its CPU. */
enum wait_flag {
	WAIT_RUNNABLE = 1 << 0,
	WAIT_THROTTLED = 1 << 1, /* it is runnable, and its cgroup has used up its quota */
	WAIT_IN_IO = 1 << 2,
	WAIT_POLLS_NOTHING = 1 << 3, /* in poll() or select(), as is the next */
	WAIT_POLLS_ONE = 1 << 4,
	N_WAIT_FLAG_SETS = 1 << 5,
};

/* Why a sample was taken. */
struct sample_cause {
	__u32 event;  /* its place among those that are on; the timer's is 0; or LOOK_EVENT */
	__u32 stride; /* it was the one taken of so many */
	union {
		__u64 weight;
		struct {
			__u64 start_ns;
			__u32 thread; /* its id in the first pid namespace */
			__u32 flags;  /* enum wait_flag */
		} wait;
		struct {
			__u64 size;
			__u32 slot; /* in the library's table of sampled addresses */
			__u32 mean_gap_bytes;
		} allocation;
	};
};

/* What a sample may have, in any order. lib/ring/record.h has a reader for each. */
enum section_kind {
	SECTION_KERNEL_FRAMES,	  /* addresses, leaf first */
	SECTION_CGROUP_NAMES,	  /* at its first sight: innermost first, each with its NUL */
	SECTION_THREAD_LABELS,	  /* each a struct thread_label */
	SECTION_GOROUTINE,	  /* a struct sample_goroutine */
	SECTION_INTERPRETER_WALK, /* a struct runtime_walk, and its frames */
	SECTION_CODE_DEFINITIONS, /* each a struct code_definition */
	SECTION_HOTSPOT_COUNTS,	  /* a struct hotspot_counts */
	SECTION_V8_FRAMES,	  /* a struct v8_walk, and its frames */
	SECTION_GO_LABELS,	  /* each a struct thread_label */
	SECTION_OTEL_CONTEXT,	  /* a struct otel_sample, and its attributes */
};

struct section_head {
	__u32 kind;
	__u32 size; /* of the bytes that follow, which are padded to 8 */
};

/* After it come its sections, and then each stack's bytes. */
struct sample_record {
	__u64 time_ns; /* CLOCK_BOOTTIME */
	struct sample_cause cause;
	__u32 flags;	     /* enum sample_flag */
	__u32 sections_size; /* of them all, with their heads */
	__u64 process_start_ns;
	__u64 exec_count;
	__u64 entry_sp;		   /* the stack pointer with which the program began */
	__u64 program_key;	   /* see struct known_program */
	__u64 resident_bytes;	   /* or 0 */
	__u32 own_pid;		   /* as the process knows itself, */
	__u32 pid_namespace;	   /* in the namespace with this inode */
	__s64 monotonic_offset_ns; /* of its time namespace */
	struct sample_task task;
	__u8 code[CODE_COPY_BYTES]; /* the next instructions, for they may be in no file */
	__u64 registers[ARCH_N_REGISTERS];
	struct stack_extent stacks[N_STACK_COPIES];
};

static inline __u64 sample_stack_bytes(const struct sample_record *record)
{
	__u64 bytes = 0;
	for (int i = 0; i < N_STACK_COPIES; i++)
		bytes += record->stacks[i].size;
	return bytes;
}

enum note_kind {
	NOTE_WAIT_END,
	NOTE_WAIT_VOID, /* its sample was of a wait that had just ended */
	NOTE_WAIT_SEEN, /* a look has found it still going on */
	NOTE_RELEASE,	/* of an allocation */
	NOTE_MEMBER,	/* a process in the scope is about to run another program */
};

/* The end of what a sample began. Its size tells it from a sample. */
struct note_record {
	__u64 time_ns;
	__u32 kind; /* enum note_kind */
	__u32 id;   /* a wait's thread, or else a pid */
	union {
		__u64 start_ns;
		__u64 slot;
	};
	__u64 woken_ns; /* or 0 */
	union {
		__u64 late_ns;	 /* how long before this note the wait ended */
		__u64 weight_ns; /* of a wait that was seen */
	};
	__u64 woken_flags; /* enum wait_flag */
};

#define NO_HEAP_SLOT 0xffffffffU

enum {
	MAX_EVENTS = 32,
	LOOK_EVENT = MAX_EVENTS, /* its samples are not among those that are kept or lost */
	COOKIE_EVENT_MASK = 0xff,
	COOKIE_HAS_WEIGHT = 0x100, /* in the probe's first argument */

	/* On each CPU. Beyond these, one hit of several is taken and weighed. */
	PROBE_HITS_PER_S = 20000,
	COUNTER_SAMPLES_PER_S = 5000,
	WAITS_PER_CPU_PER_S = 5000,
	WAITS_PER_SITE_PER_S = 1000,
	GROWTH_SAMPLES_PER_S = 1000,
	DEFAULT_GROWTH_SAMPLES_PER_S = 20,

	RARE_HITS_PER_S = 1000, /* up to these, an event is no flood and is never thinned */

	MIN_SCANNED_WAIT_NS = 1000000,
};

enum {
	N_STACK_HINTS = 1024,
	N_KNOWN_CGROUPS = 1024,
	N_KNOWN_PIDS = 16384,
	N_KNOWN_RUNS = 8192,
	UNHINTED_STACK_BYTES = 64 * 1024,
};

/* How much to copy of a stack whose top is unknown. */
struct stack_hint {
	__u32 pid;
	__u32 bytes;
	__u32 own_bytes; /* and of the thread's own stack, from which it may have been called */
};

struct look_counts {
	__u64 n_looks;
	__u64 n_copies;
	__u64 n_thinned;   /* threads that needed a copy, and for which another's was weighed */
	__u64 n_stackless; /* copies given up, because the thread woke or the ring was filling */
	__u64 n_lost;	   /* threads whose weight found the ring full */
};

/* The tables are direct-mapped, by pid and by id. */
struct sampler_control {
	__u64 max_stack_bytes;
	__u64 are_events_on;  /* those beside the timer */
	__u64 hit_halvings;   /* of the allowances of probes and counters */
	__u64 waits_since_ns; /* the daemon is sure of no wait that was sampled before this */
	__u64 wants_scan;     /* some wait may have no sample */
	__u64 scan_period_ns;
	__u64 look_weight_ns; /* the time between the look before and this one */
	struct look_counts looks;
	__u64 wakes_for_newcomers; /* the processes that are not in known_pids */
	__u64 follows_runs;
	struct stack_hint hints[N_STACK_HINTS];
	__u64 known_cgroups[N_KNOWN_CGROUPS];
	__u64 known_codes[N_KNOWN_CODES];
	struct process_config processes[N_CONFIG_SETS][N_CONFIG_WAYS];
	struct known_program programs[N_PROGRAM_SETS][N_PROGRAM_WAYS];
	__u32 known_runs[N_KNOWN_RUNS]; /* each a run_tag() */
	__u8 known_pids[N_KNOWN_PIDS];	/* flags, so two pids in one slot cannot keep waking it */
};

/* Whole cache lines for each CPU. */
struct sampler_cpu {
	__u64 period_ns; /* from the daemon: the mean gap between ticks */
	__u64 idle;
	__u64 ring_full;
	__u64 no_scratch; /* too many programs were interrupted in mid-sample */
	__u64 lost_notes;
	__u64 n_ticks;	   /* of the timer, whoever was running */
	__u64 sampled_ns;  /* the periods of those that found work in scope */
	__u64 lost_ticks;  /* the timer's part of @ring_full and @no_scratch */
	__u64 lost_runs;   /* records of forks, execs and exits */
	__u64 lost_growth; /* samples of memory-growth, which are in no other count */
	__u64 padding[6];
};
