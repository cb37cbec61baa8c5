/*
 * What each process runs, and what started it. BPF sends a command once, and is asked for it again
 * if it is missing here. Only the names are kept, and the arguments if that is asked. Not
 * thread-safe.
 *
 * It is apart from the process table, which forgets idle processes for their mappings' sake: the
 * arguments may have been overwritten by then.
 */
#pragma once

#include "abi/run_record.h"
#include "base/hash.h"
#include "base/wait_list.h"
#include "proc/program_name.h"

enum {
	MAX_RUNS = 32768 /* beyond these, the exited and then the oldest are forgotten */
};

/* Its names never change: an exec makes a new one. */
struct run {
	uint32_t pid;
	uint32_t parent_owner; /* the user who may see the parent, or NO_OWNER */
	uint64_t start_ns, exec_count;
	uint32_t owner;	   /* likewise for itself, when it was first heard of */
	int64_t exited_ns; /* or 0 */
	bool is_guess;	   /* it is a fork of a process that is known only by its comm */

	/* The table's own. */
	bool is_awaited; /* a sample was taken in the exec that ends it */
	bool is_forgotten;
	struct run *successor; /* a reference, if it was awaited */
	struct wait_list waiting;
	unsigned n_references;
	struct run *prev, *next;
	UT_hash_handle hh;

	const char *parent, *arguments;
	char program[];
};

/* Both take NULL. */
struct run *run_ref(struct run *run);
void run_unref(struct run *run);

/*
 * An exec is told of only at its end, when its arguments can be read. For a sample from within it,
 * which has a higher @exec_count than @run, the first gives what to wait for, or NULL. The second
 * then gives the run that it is of. Both take NULL.
 */
struct wait_list *run_awaited(struct run *run, uint64_t exec_count);
struct run *run_after(struct run *run, uint64_t exec_count);

/* Zeroed but for the first two, it is ready. */
struct runs {
	bool keeps_arguments;
	__u32 *known; /* the control's known_runs */
	struct run *by_pid;
	struct run *running, *exited; /* the oldest first */
};

void runs_release(struct runs *runs);

struct run_names {
	char program[PROGRAM_NAME_SIZE];
	char arguments[ARGUMENTS_SIZE];
};

/* Those in the @command that @size bytes hold. False if they do not hold it whole. */
bool run_command_names(const struct run_command *command, size_t size, struct run_names *ret);

/* The latest run of a process, or else NULL, and BPF is asked for it. Borrowed until a change. */
struct run *runs_find(struct runs *runs, uint32_t pid, uint64_t start_ns);

/* Returns the run that @record is of, or NULL. @names are its command's, or empty. */
struct run *runs_apply(struct runs *runs, const struct run_record *record,
		       const struct run_names *names);

void runs_expire(struct runs *runs, int64_t now_ns);
