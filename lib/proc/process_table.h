/*
 * The processes being profiled, fed with the kernel's events in time order. It does no I/O: what
 * it needs from /proc it asks of its owner. Not thread-safe.
 *
 * A record is of one run of one program, so an exec ends it and begins another. Nothing else
 * follows lifetimes: whoever keeps something about a process holds a reference, and reads its
 * times.
 *
 * At its limit it forgets the mappings of the processes that were used longest ago, which can be
 * listed again. If that is not enough, those with very many go without some, anonymous ones first.
 */
#pragma once

#include "base/hash.h"
#include "proc/address_space.h"

enum {
	N_LINEAGE = 4,
	MAX_COMPILERS = 2,
	MAX_PROCESSES = 1 << 17,
};

/* A process and its nearest ancestors, or zeros. They usually see the same files. */
struct lineage {
	uint32_t pids[N_LINEAGE];
};

struct process {
	struct lineage lineage; /* the first is its own pid */
	struct address_space space;

	int64_t born_ns;     /* of its fork or its exec, if we saw that */
	int64_t executed_ns; /* of that exec, or of the one in a forebear, if we saw it */
	int64_t exited_ns;   /* of its main thread, or 0 */
	int64_t ended_ns;    /* when it was found to be gone, or 0 */

	/* As its samples say; 0 before the first. */
	int64_t sampled_ns; /* the latest */
	uint64_t start_ns;
	uint64_t exec_count;
	uint32_t own_pid, pid_namespace; /* as it knows itself */
	uid_t uid;
	int64_t monotonic_offset_ns;

	struct run *run; /* a reference, once a sample has found it */

	/* When its mappings were last searched for an OpenTelemetry context, or 0; and the result.
	 */
	int64_t otel_sought_ns;
	bool has_otel_mapping;

	/* What others keep about it. Each is theirs to free, and holds a reference. */
	struct heap *heap;
	struct go_process *goroutines;
	struct otel_watch *otel;
	void *compilers[MAX_COMPILERS];

	/* The table's own. */
	struct process_table *table;
	unsigned n_references;
	unsigned n_losses;  /* the table's, when @space was last trustworthy */
	uint64_t life;	    /* a number that no other record has */
	int64_t checked_ns; /* when it was last known to run, if it has exited */
	int64_t relisted_ns;
	int64_t mapped_ns;  /* when it last mapped a file */
	int64_t dropped_ns; /* likewise, among the mappings that @space has lost since */
	int64_t had_pid_ns; /* up to when it surely had its pid, once another has that; or 0 */
	int64_t used_ns;
	const struct mapped_file *program; /* the file that it executed, only to be compared */
	bool awaits_program;
	bool is_listing_ahead; /* it is from after a loss of events, and the last sample is not */
	struct process *prev, *next;   /* by exit */
	struct process *older, *newer; /* by use, unless its mappings were forgotten */
	UT_hash_handle hh;
};

/* Up to when whatever went by its pid was surely its own; INT64_MAX if that still holds. */
int64_t process_had_pid_until_ns(const struct process *process);

/* Both take NULL. */
struct process *process_ref(struct process *process);
void process_unref(struct process *process);

struct process_source {
	/* Takes a reference to @listing, to hand to listing_finish(). */
	void (*request_listing)(void *context, const struct process *process,
				struct listing *listing);
	bool (*is_running)(void *context, uint32_t pid);
	void *context;
};

struct process_room {
	size_t bytes;	      /* with the address spaces that others have copied */
	uint64_t n_forgotten; /* running processes, for want of room */
	uint64_t n_left_out;  /* mappings, likewise */
};

/* Every reference, and every copy of an address space, must be released before the table is freed.
 */
struct process_table *process_table_new(const struct process_source *source);
void process_table_free(struct process_table *table);
void process_table_set_limit(struct process_table *table, size_t max_bytes);
size_t process_table_count(const struct process_table *table);
struct process_room process_table_room(const struct process_table *table);

/* The one that runs with @pid, or NULL. */
struct process *process_table_find(const struct process_table *table, uint32_t pid);

/*
 * Adds a process that is new to us, and asks for its listing. NULL if memory runs out. Borrowed
 * until a call about another process.
 */
struct process *process_table_get(struct process_table *table, uint32_t pid);

void process_table_fork(struct process_table *table, uint32_t parent, uint32_t child,
			int64_t time_ns);
void process_table_exec(struct process_table *table, uint32_t pid, int64_t time_ns);
void process_table_map(struct process_table *table, struct process *process,
		       const struct mapping *mapping);

/* The main thread has exited. Others may go on. */
void process_table_exit(struct process_table *table, uint32_t pid, int64_t time_ns);

/* Events up to @until_ns were lost, so no process's mappings are to be trusted. */
void process_table_distrust(struct process_table *table, int64_t until_ns);

/* The process that a sample is of. NULL if it has been replaced since. */
struct process *process_table_identify(struct process_table *table, uint32_t pid, uint64_t start_ns,
				       uint64_t exec_count, int64_t time_ns);

/* A sample was at an unknown address: asks for a new listing, unless it did lately. */
void process_table_relist(struct process_table *table, struct process *process, int64_t time_ns);

/*
 * Whether @listing still describes @pid, and is its latest or is held by more than the caller, and
 * so is worth filling. The events up to the time when it was read must have been fed.
 */
bool process_table_wants_listing(struct process_table *table, uint32_t pid,
				 const struct listing *listing);

/* Fills a wanted listing. @mappings are in order of address, and lack @n_left_out. */
void process_table_fill_listing(struct process_table *table, uint32_t pid, struct listing *listing,
				const struct mapping *mappings, size_t n, size_t n_left_out);

/* Puts off a wanted listing until its process is next used, unless something else awaits it. */
bool process_table_defer_listing(struct process_table *table, uint32_t pid,
				 const struct listing *listing);

/* Ends the processes that have gone. */
void process_table_expire(struct process_table *table, int64_t now_ns);

/* A listing that is filled next was read no later than @now_ns. */
void process_table_set_time(struct process_table *table, int64_t now_ns);
