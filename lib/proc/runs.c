#include "proc/runs.h"

#include <utlist.h>

#include "base/clock.h"

#define LINGER_NS (5 * NS_PER_S) /* a large process is sampled for long after its exit */

struct run *run_ref(struct run *run)
{
	if (run)
		run->n_references++;
	return run;
}

void run_unref(struct run *run)
{
	while (run && !--run->n_references) {
		struct run *successor = run->successor;
		free(run);
		run = successor;
	}
}

struct wait_list *run_awaited(struct run *run, uint64_t exec_count)
{
	if (!run || exec_count <= run->exec_count || run->is_forgotten || run->exited_ns)
		return NULL;
	run->is_awaited = true;
	return &run->waiting;
}

struct run *run_after(struct run *run, uint64_t exec_count)
{
	return run && run->successor && exec_count > run->exec_count ? run->successor : run;
}

static struct run **list_of(struct runs *runs, const struct run *run)
{
	return run->exited_ns ? &runs->exited : &runs->running;
}

static void forget(struct runs *runs, struct run *run)
{
	// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is in the table
	HASH_DEL(runs->by_pid, run);
	DL_DELETE(*list_of(runs, run), run);
	run->is_forgotten = true;
	wait_list_wake(&run->waiting);
	run_unref(run);
}

void runs_release(struct runs *runs)
{
	while (runs->by_pid)
		// NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not follow uthash's lists
		forget(runs, runs->by_pid);
}

bool run_command_names(const struct run_command *command, size_t size, struct run_names *ret)
{
	if (size < sizeof(*command) || command->size > size - sizeof(*command))
		return false;
	/* A process that has moved its environment shows other bytes there. */
	bool has_path = command->path_size <= sizeof(command->path) &&
			strnlen(command->path, command->path_size) + 1 == command->path_size;
	const struct command whole = { has_path ? command->path : "",
				       strndupa(command->file, sizeof(command->file)),
				       (const char *)(command + 1), command->size };
	program_name(&whole, ret->program);
	program_arguments(&whole, ret->arguments);
	return true;
}

static struct run *find_any(const struct runs *runs, uint32_t pid)
{
	struct run *run;
	HASH_FIND(hh, runs->by_pid, &pid, sizeof(pid), run);
	return run;
}

static struct run *find(const struct runs *runs, uint32_t pid, uint64_t start_ns)
{
	struct run *run = find_any(runs, pid);
	return run && run->start_ns == start_ns ? run : NULL;
}

struct run *runs_find(struct runs *runs, uint32_t pid, uint64_t start_ns)
{
	struct run *run = find(runs, pid, start_ns);
	if (pid && (!run || run->is_guess) && runs->known[pid % N_KNOWN_RUNS])
		runs->known[pid % N_KNOWN_RUNS] = 0;
	return run;
}

/* The names may be borrowed from the run that it replaces. */
static struct run *add(struct runs *runs, const struct run_record *record, const char *program,
		       const char *arguments, const char *parent, uint32_t parent_owner)
{
	arguments = runs->keeps_arguments ? arguments : "";
	struct run *run =
		malloc(sizeof(*run) + strlen(program) + strlen(parent) + strlen(arguments) + 3);
	if (run) {
		*run = (struct run){ record->task.pid,
				     parent_owner,
				     record->start_ns,
				     record->exec_count,
				     record->task.is_privileged ? NO_OWNER : record->task.uid,
				     .n_references = 1 };
		char *end = mempcpy(run->program, program, strlen(program) + 1);
		run->parent = memcpy(end, parent, strlen(parent) + 1);
		run->arguments = memcpy(end + strlen(parent) + 1, arguments, strlen(arguments) + 1);
	}
	struct run *old = find_any(runs, record->task.pid);
	if (old && old->is_awaited && old->start_ns == record->start_ns)
		old->successor = run_ref(run);
	if (!old && HASH_COUNT(runs->by_pid) == MAX_RUNS)
		old = runs->exited ?: runs->running;
	if (old)
		forget(runs, old);
	if (!run)
		return NULL;
	HASH_ADD(hh, runs->by_pid, pid, sizeof(run->pid), run);
	if (!run->hh.tbl) {
		run_unref(run);
		return NULL;
	}
	DL_APPEND(runs->running, run);
	return run;
}

/* With no program in @names, it runs that of its parent. */
static struct run *add_child(struct runs *runs, const struct run_record *record,
			     const struct run_names *names)
{
	const char *program = names->program;
	const struct run *parent = runs_find(runs, record->parent.pid, record->parent.start_ns);
	bool is_guess = !*program && (!parent || parent->is_guess);
	char guess[PROGRAM_NAME_SIZE];
	program_name_from_comm(record->parent.comm, sizeof(record->parent.comm), guess);
	const char *name = parent ? parent->program : guess;
	const char *inherited =
		parent && parent->owner == record->task.uid ? parent->arguments : "";
	struct run *run = add(runs, record, *program ? program : name,
			      *program ? names->arguments : inherited, name, record->parent.owner);
	if (run)
		run->is_guess = is_guess;
	return run;
}

struct run *runs_apply(struct runs *runs, const struct run_record *record,
		       const struct run_names *names)
{
	struct run *run = find(runs, record->task.pid, record->start_ns);
	if (record->kind == RUN_EXIT) {
		if (run && !run->exited_ns) {
			DL_DELETE(runs->running, run);
			run->exited_ns = MAX((int64_t)record->time_ns, 1);
			DL_APPEND(runs->exited, run);
			wait_list_wake(&run->waiting);
		}
		return run;
	}
	if (!run || run->is_guess)
		return add_child(runs, record, names);
	/* What was read earlier is the less likely to have been overwritten. */
	if (record->exec_count <= run->exec_count || !*names->program)
		return run;
	return add(runs, record, names->program, names->arguments, run->parent, run->parent_owner);
}

void runs_expire(struct runs *runs, int64_t now_ns)
{
	while (runs->exited && now_ns - runs->exited->exited_ns >= LINGER_NS)
		// NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not follow utlist's lists
		forget(runs, runs->exited);
}
