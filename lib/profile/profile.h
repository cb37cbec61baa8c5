/*
 * The one data model: the daemon's live table, a block of history and the answer to a query are
 * all a profile. Samples refer by id to interned stacks, frames, labels and strings.
 *
 * Id 0 of every table is the zeroed record: the empty string, no file, the empty stack. Tables
 * only grow, and a record refers only to earlier stack nodes. Strings are raw foreign bytes: an
 * output must escape them. Functions that return an id return a negative errno on failure. A
 * profile is not thread-safe.
 */
#pragma once

#include "base/intern.h"
#include "profile/tables/nodes.h"

/* These values are stored, so new ones go at the end. */
enum frame_kind {
	FRAME_NATIVE,
	FRAME_KERNEL,
	FRAME_INLINED,
	FRAME_JIT,
	FRAME_INTERPRETED,
	FRAME_TRUNCATED, /* the root of an incomplete stack; its source is the reason */
	N_FRAME_KINDS,
};

/* How the unwinder got from a frame to its caller. Stored too. */
enum frame_method {
	METHOD_NONE,	      /* not unwound by us, or the outermost frame */
	METHOD_RULE,	      /* a cached, compact unwind rule */
	METHOD_GENERAL_RULE,  /* a cached rule with expressions */
	METHOD_TRACKER,	      /* elfutils' own walk */
	METHOD_GO_TABLE,      /* Go's pclntab */
	METHOD_CODE,	      /* no table: read from the instructions, and verified */
	METHOD_FRAME_POINTER, /* no table: the frame pointer or the stack's top, verified */
	N_FRAME_METHODS,
};

enum frame_flag {
	FRAME_UNNAMED = 1 << 0, /* no symbol: the name is made of a file and an offset */
	/*
	 * The source is where the function is defined, and so tells it from others of its name. It
	 * may be empty, or only a symbol table's name for the file. An interpreter's always is.
	 */
	FRAME_OWN_SOURCE = 1 << 1,
	FRAME_HANDLER = 1 << 2, /* it gives way with the evaluation function that has called it */
};

/* Why a native frame stands where the program's own functions should. Stored in a frame's flags. */
enum frame_gap {
	GAP_NONE,
	GAP_MISSING_SYMBOL,    /* the interpreter's evaluation function has none */
	GAP_UNKNOWN_VERSION,   /* of the interpreter */
	GAP_NAMES_UNREACHABLE, /* this interpreter gives none to another process */
	GAP_FRAMES_UNREAD,     /* an evaluation function, whose frames the sample lacks */
	GAP_TOO_DEEP,
	GAP_NO_JIT_MAP,
	GAP_STALE_JIT_MAP,
	GAP_FOREIGN_JIT_MAP,
	GAP_NOT_IN_JIT_MAP,
	GAP_JIT_MAP_TOO_LARGE,
	GAP_MEMORY_UNREAD, /* no reader could find its name in the process */
	N_FRAME_GAPS,
};

enum {
	FRAME_GAP_SHIFT = 8,
	FRAME_GAP_MASK = 0xff << FRAME_GAP_SHIFT,
};

struct profile_file {
	uint32_t path;	   /* string: as the process saw it */
	uint32_t build_id; /* string: lower-case hex, "stamp-HEX" for a file with none, or empty */
};

struct profile_frame {
	/*
	 * In the file's own ELF address space, and inside the instruction: for a caller, the return
	 * address less one. 0 when unknown or dropped, as it always is for the kernel.
	 */
	uint64_t address;
	uint32_t name;	 /* string: demangled, with no suffix for the kind */
	uint32_t file;	 /* profile_file */
	uint32_t source; /* string: the source file, where known */
	uint32_t line;
	uint16_t kind;	 /* enum frame_kind */
	uint16_t method; /* enum frame_method */
	uint32_t flags;	 /* enum frame_flag, and the gap */
};

static inline enum frame_gap frame_gap(const struct profile_frame *frame)
{
	return (frame->flags & FRAME_GAP_MASK) >> FRAME_GAP_SHIFT;
}

static inline void frame_set_gap(struct profile_frame *frame, enum frame_gap gap)
{
	frame->flags = (frame->flags & ~FRAME_GAP_MASK) | gap << FRAME_GAP_SHIFT;
}

/* As reports and scripts know it. */
const char *frame_gap_name(enum frame_gap gap);

enum label_flag {
	LABELS_PRIVILEGED = 1 << 0, /* setuid or not dumpable: hidden even from its own user */
	LABELS_POOLED = 1 << 1,	    /* the stacks of several light processes together: pid is 0 */
	LABELS_TALLY = 1 << 2,	    /* only within a summary: see fold.h */
	LABELS_LEVEL = 1 << 3,	    /* of a snapshot: see levels.h, as for the rest */
	LABELS_EXITED = 1 << 4,
	LABELS_FOREIGN_PARENT = 1 << 5, /* its user may not see the parent process */
	LABELS_MEASURE = 1 << 6,	/* read from a cgroup: see measures.h, as for the next */
	LABELS_MACHINE = 1 << 7,
	LABELS_PROGRAM_SHIFT = 16,
};

struct profile_labels {
	uint32_t pid;
	uint32_t tid; /* 0 once dropped by a roll-up */
	uint32_t uid;
	uint32_t flags;	    /* enum label_flag */
	uint32_t comm;	    /* string, as are the rest */
	uint32_t thread;    /* the thread's name */
	uint32_t cgroup;    /* the cgroup v2 path: "/system.slice/nginx.service" */
	uint32_t unit;	    /* "nginx.service" */
	uint32_t container; /* the full id */
	uint32_t container_name;
	uint32_t pod; /* in Kubernetes, as is the next */
	uint32_t namespace;
	uint32_t program; /* what a person would call the process: see proc/program_name.h */
	uint32_t parent;  /* the program that started it */
	uint32_t extra;	  /* free-form labels: "key=value" lines, sorted by key */
	/*
	 * With an interpreter's frames, what tells whether a file is the script that ran. Zeros if
	 * unknown, or dropped with the lines.
	 */
	uint32_t host; /* see base/file_view.h, as for the next */
	uint32_t root;
	uint32_t unused;     /* records are compared by their bytes, so there must be no padding */
	int64_t executed_ns; /* when the program began, perhaps before a fork */
};

enum event_unit {
	UNIT_CPU_NS,
	UNIT_WAIT_NS,
	UNIT_COUNT,
	UNIT_BYTES,
	UNIT_HELD_BYTES, /* a level: see levels.h */
	N_EVENT_UNITS,
};

#define EVENT_CPU "cpu"
#define EVENT_OFF_CPU "off-cpu"
#define EVENT_WALL "wall" /* only in answers: those two together */
#define EVENT_HEAP_ALLOC "heap-alloc"
#define EVENT_HEAP_LIVE "heap-live"
#define EVENT_MEMORY_GROWTH "memory-growth"
#define EVENT_RESIDENT "resident"
#define EVENT_STARTS "starts"
#define EVENT_EXITS "exits"

/* The daemon has these unasked. A span does not count them as kept, and they stay on the host. */
static inline bool is_background_event(const char *name, size_t length)
{
	static const char *const names[] = { EVENT_STARTS, EVENT_EXITS, EVENT_MEMORY_GROWTH,
					     EVENT_RESIDENT };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (length == strlen(names[i]) && memcmp(name, names[i], length) == 0)
			return true;
	return false;
}

/* One event at one rate: a change of rate makes a second record of the same name. */
struct profile_event {
	uint64_t period; /* the nominal weight of a sample */
	uint32_t name;	 /* string */
	uint32_t unit;	 /* enum event_unit */
};

#define CPU_UNKNOWN UINT16_MAX

/* Times lie in [0, MAX_TIME_NS], so that the sum of two cannot overflow. */
#define MAX_TIME_NS (INT64_MAX / 2)

/* One sample, or the sum of several that are alike. */
struct profile_sample {
	int64_t time_ns; /* since the Unix epoch; for a sum, the start of its window */
	uint64_t weight; /* in the event's unit */
	uint32_t count;	 /* of samples */
	uint32_t stack;	 /* profile_node */
	uint32_t labels;
	uint16_t event;
	uint16_t cpu;
};

/* A stretch of time in which profd was sampling. Between spans it was off. */
struct profile_span {
	int64_t start_ns;
	int64_t end_ns;
	uint64_t kept; /* all samples kept, whether or not a selector passes them */
	uint64_t idle;
	uint64_t lost;
	uint32_t n_cpus;
	uint32_t events; /* string: the names of those that were on, a line each; 0 if unknown */
};

/* What an answer lacks, for the report to say. */
enum profile_loss {
	PROFILE_WIDENED = 1 << 0,	   /* the range grew to the edges of rolled-up windows */
	PROFILE_NO_ADDRESSES = 1 << 1,	   /* some frames have only their names */
	PROFILE_NO_THREADS = 1 << 2,	   /* some samples have no thread and no CPU */
	PROFILE_FOLDED_STACKS = 1 << 3,	   /* rare stacks were folded into their callers */
	PROFILE_POOLED_PROCESSES = 1 << 4, /* light processes of one name were summed, as pid 0 */
	PROFILE_SPREAD_TIMES = 1 << 5,	   /* a rolled-up window was spread evenly over its steps */
	PROFILE_DAMAGED = 1 << 6,	   /* stored data could not be read, and is a gap */
	PROFILE_ISOLATED_CPUS = 1 << 7,	   /* were left out */
	PROFILE_FOLDED_LABELS = 1 << 8,	   /* rare values of free-form labels were summed */
	PROFILE_COARSE_TIMES = 1 << 9,	   /* samples were summed over more time than was asked */
};

struct profile {
	struct string_table strings;
	INTERNED(struct profile_file) files;
	INTERNED(struct profile_frame) frames;
	struct node_table nodes;
	INTERNED(struct profile_labels) labels;
	INTERNED(struct profile_event) events;
	ARRAY(struct profile_sample) samples;
	ARRAY(struct profile_span) spans;
	int64_t start_ns; /* the range that an answer covers: [start_ns, end_ns) */
	int64_t end_ns;
	uint32_t losses; /* enum profile_loss */
};

struct profile *profile_new(void);
void profile_free(struct profile *profile);
DEFINE_CLEANUP(struct profile *, profile_free)

/* The memory that @profile holds. */
size_t profile_bytes(const struct profile *profile);

/* @string must not be borrowed from @profile. */
int profile_add_string(struct profile *profile, const char *string);
int profile_add_file(struct profile *profile, const char *path, const char *build_id);
int profile_add_frame(struct profile *profile, const struct profile_frame *frame);
int profile_add_labels(struct profile *profile, const struct profile_labels *labels);
int profile_add_event(struct profile *profile, const char *name, enum event_unit unit,
		      uint64_t period);

/* The "[truncated]" frame for @reason. */
int profile_add_truncation(struct profile *profile, const char *reason);

/* The stack @parent with @frame called from it. */
static inline int profile_add_node(struct profile *profile, uint32_t parent, uint32_t frame)
{
	return node_table_add(&profile->nodes, parent, frame);
}

/* Borrowed until the next string is added. */
static inline const char *profile_string(const struct profile *profile, uint32_t id)
{
	return string_table_get(&profile->strings, id);
}

static inline bool profile_event_is_background(const struct profile *profile, uint32_t event)
{
	const char *name = profile_string(profile, profile->events.items[event].name);
	return is_background_event(name, strlen(name));
}
