#include "proc/process_table.h"

#include <utlist.h>

#include "base/clock.h"

#define LINGER_NS (1 * NS_PER_S) /* for samples that were still being written at the exit */
#define RELIST_INTERVAL_NS (5 * NS_PER_S)
#define CENSUS_INTERVAL_NS (30 * NS_PER_S)

struct process_table {
	struct process_source source;
	struct process *processes;
	struct process *exited; /* in order of exit */
	unsigned n_losses;
	int64_t lost_until_ns;
	int64_t census_ns;
};

struct process_table *process_table_new(const struct process_source *source)
{
	struct process_table *table = calloc(1, sizeof(*table));
	if (table)
		table->source = *source;
	return table;
}

static void clear_exit(struct process_table *table, struct process *process)
{
	if (process->exited_ns)
		DL_DELETE(table->exited, process);
	process->exited_ns = 0;
}

static void remove_process(struct process_table *table, struct process *process)
{
	clear_exit(table, process);
	// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is in the table
	HASH_DEL(table->processes, process);
	address_space_release(&process->space);
	free(process);
}

void process_table_free(struct process_table *table)
{
	while (table && table->processes)
		remove_process(table, table->processes);
	free(table);
}

size_t process_table_count(const struct process_table *table)
{
	return HASH_COUNT(table->processes);
}

static struct process *find(const struct process_table *table, uint32_t pid)
{
	struct process *process;
	HASH_FIND(hh, table->processes, &pid, sizeof(pid), process);
	return process;
}

static struct process *add(struct process_table *table, uint32_t pid)
{
	if (process_table_count(table) == MAX_PROCESSES)
		remove_process(table, table->exited ?: table->processes);
	struct process *process = calloc(1, sizeof(*process));
	if (!process)
		return NULL;
	process->lineage.pids[0] = pid;
	HASH_ADD(hh, table->processes, lineage.pids[0], sizeof(pid), process);
	if (!process->hh.tbl)
		free(TAKE(process));
	return process;
}

static void start_afresh(struct process_table *table, struct process *process)
{
	address_space_release(&process->space);
	process->n_losses = table->n_losses;
	process->start_ns = process->program_start = process->program_end = 0;
	process->awaits_program = process->is_listing_ahead = false;
}

static void request_listing(struct process_table *table, struct process *process)
{
	mapping_list_unref(process->space.listed);
	process->space.listed = mapping_list_new();
	if (!process->space.listed)
		return;
	process->space.listed->is_pending = true;
	table->source.request_listing(table->source.context, process,
				      mapping_list_ref(process->space.listed));
}

static void start_from_listing(struct process_table *table, struct process *process)
{
	start_afresh(table, process);
	request_listing(table, process);
}

struct process *process_table_get(struct process_table *table, uint32_t pid)
{
	struct process *process = find(table, pid);
	if (process && process->n_losses == table->n_losses)
		return process;
	process = process ?: add(table, pid);
	if (!process)
		return NULL;
	start_from_listing(table, process);
	process->is_listing_ahead = true;
	return process;
}

static struct process *begin_life(struct process_table *table, uint32_t pid, int64_t time_ns)
{
	struct process *process = find(table, pid) ?: add(table, pid);
	if (!process)
		return NULL;
	start_afresh(table, process);
	clear_exit(table, process);
	process->born_ns = time_ns;
	return process;
}

void process_table_fork(struct process_table *table, uint32_t parent_pid, uint32_t child_pid,
			int64_t time_ns)
{
	/* A parent outside our pid namespace has the number 0. */
	const struct process *parent = parent_pid ? process_table_get(table, parent_pid) : NULL;
	struct process inherited = parent ? *parent : (struct process){ 0 };
	inherited.space = address_space_copy(&inherited.space);

	struct process *child = begin_life(table, child_pid, time_ns);
	if (!child) {
		address_space_release(&inherited.space);
		return;
	}
	child->space = inherited.space;
	child->program_start = inherited.program_start;
	child->program_end = inherited.program_end;
	child->relisted_ns = 0;
	memcpy(child->lineage.pids + 1, inherited.lineage.pids, (N_LINEAGE - 1) * sizeof(uint32_t));
}

void process_table_exec(struct process_table *table, uint32_t pid, int64_t time_ns)
{
	struct process *process = begin_life(table, pid, time_ns);
	if (process)
		process->awaits_program = true;
}

void process_table_map(struct process_table *table, struct process *process,
		       const struct mapping *mapping)
{
	if (process->awaits_program && mapping->file) {
		process->program_start = mapping->start;
		process->program_end = mapping->end;
		process->awaits_program = false;
	}
	/* A program cannot be unloaded, so anonymous memory in its place holds a copy of it. */
	if (!mapping->file && mapping->start >= process->program_start &&
	    mapping->end <= process->program_end)
		return;

	/* In a library's place it may be a copy too, or follow a dlclose. Only /proc can tell. */
	struct mapping old;
	bool may_be_copy =
		!mapping->file &&
		address_space_find(&process->space, mapping->start, INT64_MAX, &old) == 0 &&
		old.file && !old.is_copy && mapping->end <= old.end;
	int err = may_be_copy ? address_space_forget(&process->space, mapping->start, mapping->end)
			      : address_space_map(&process->space, mapping);
	if (err < 0)
		start_from_listing(table, process);
	else if (may_be_copy)
		request_listing(table, process);
}

void process_table_exit(struct process_table *table, uint32_t pid, int64_t time_ns)
{
	struct process *process = find(table, pid);
	if (!process)
		return;
	clear_exit(table, process);
	process->exited_ns = time_ns;
	DL_APPEND(table->exited, process);
}

void process_table_distrust(struct process_table *table, int64_t until_ns)
{
	table->n_losses++;
	table->lost_until_ns = until_ns;
}

struct process *process_table_identify(struct process_table *table, uint32_t pid, uint64_t start_ns,
				       uint64_t exec_count, int64_t time_ns)
{
	struct process *process = process_table_get(table, pid);
	if (!process || time_ns < process->born_ns)
		return NULL;
	/* It forked or executed where we could not see, such as outside our cgroup. */
	if (process->start_ns &&
	    (process->start_ns != start_ns || process->exec_count != exec_count)) {
		/* A listing from after the loss has what was lost, and there may be no other. */
		if (!process->is_listing_ahead)
			start_from_listing(table, process);
		process->born_ns = time_ns;
	}
	process->is_listing_ahead &= time_ns < table->lost_until_ns;
	process->start_ns = start_ns;
	process->exec_count = exec_count;
	return process;
}

void process_table_relist(struct process_table *table, struct process *process, int64_t time_ns)
{
	if ((process->relisted_ns && time_ns - process->relisted_ns < RELIST_INTERVAL_NS) ||
	    (process->space.listed && process->space.listed->is_pending))
		return;
	process->relisted_ns = time_ns;
	request_listing(table, process);
}

bool process_table_wants_listing(struct process_table *table, uint32_t pid,
				 const struct mapping_list *listing)
{
	const struct process *process = find(table, pid);
	return process && process->space.listed == listing;
}

void process_table_accept_listing(struct process_table *table, uint32_t pid,
				  struct mapping_list *listing)
{
	if (process_table_wants_listing(table, pid, listing))
		address_space_date_listing(&find(table, pid)->space);
	listing->is_pending = false;
	mapping_list_unref(listing);
}

void process_table_expire(struct process_table *table, int64_t now_ns)
{
	const struct process_source *source = &table->source;
	while (table->exited && now_ns - table->exited->exited_ns >= LINGER_NS) {
		uint32_t pid = table->exited->lineage.pids[0];
		if (source->is_running(source->context, pid))
			process_table_exit(table, pid, now_ns);
		else
			remove_process(table, table->exited);
	}

	/* An exit goes unseen if its event is lost, or the process has left our cgroup. */
	if (now_ns - table->census_ns < CENSUS_INTERVAL_NS)
		return;
	table->census_ns = now_ns;
	struct process *process, *next;
	HASH_ITER(hh, table->processes, process, next)
		if (!process->exited_ns &&
		    !source->is_running(source->context, process->lineage.pids[0]))
			process_table_exit(table, process->lineage.pids[0], now_ns);
}
