#include "proc/process_table.h"

#include <utlist.h>

#include "base/clock.h"
#include "proc/runs.h"

#define LINGER_NS (1 * NS_PER_S) /* for samples that were still being written at the exit */
#define RELIST_INTERVAL_NS (5 * NS_PER_S)
#define CENSUS_INTERVAL_NS (30 * NS_PER_S)
#define URGENT_CENSUS_NS (5 * NS_PER_S) /* after a loss, and of those that others hold */
#define IDLE_NS (5 * NS_PER_S)
#define PROCESS_BYTES (sizeof(struct process) + 32) /* with malloc's header, and its buckets */

enum {
	MANY_MAPPINGS = 1024,
	/* We never hear of a munmap. Beyond the kernel's default limit, most may have gone. */
	DOUBTFUL_MAPPINGS = 65536,
};

/* The eighths of the limit that each may fill, so that no process can crowd out the others. */
enum claim {
	CLAIM_MANY_ANONYMOUS = 6,
	CLAIM_MANY_FILES = 7,
	CLAIM_FEW = 8,
};

struct process_table {
	struct process_source source;
	struct mapping_pool pool;
	size_t max_bytes;
	struct process *processes; /* by pid, with the ended ones that are still held */
	struct process *exited;	   /* in order of exit */
	struct process *by_use;
	size_t n_records, n_running;
	uint32_t model_pid; /* the last with many mappings to be listed */
	unsigned n_losses;
	int64_t now_ns; /* the latest time that it was given */
	int64_t lost_until_ns;
	int64_t census_ns, urgent_census_ns;
	uint64_t n_lives;
	uint64_t n_forgotten, n_left_out;
};

struct process_table *process_table_new(const struct process_source *source)
{
	struct process_table *table = malloc(sizeof(*table));
	if (table)
		*table = (struct process_table){ .source = *source, .max_bytes = SIZE_MAX };
	return table;
}

void process_table_set_limit(struct process_table *table, size_t max_bytes)
{
	table->max_bytes = max_bytes;
}

static void free_record(struct process *process)
{
	struct process_table *table = process->table;
	if (!process->had_pid_ns)
		// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is in the table
		HASH_DEL(table->processes, process);
	table->n_records--;
	run_unref(process->run);
	free(process);
}

static void forget_mappings(struct process *process)
{
	if (process->older)
		DL_DELETE2(process->table->by_use, process, older, newer);
	process->older = NULL;
	process->n_losses = process->table->n_losses - 1;
	process->dropped_ns = process->mapped_ns;
	address_space_release(&process->space);
}

static void end(struct process *process, int64_t time_ns)
{
	struct process_table *table = process->table;
	if (process->exited_ns)
		DL_DELETE(table->exited, process);
	forget_mappings(process);
	process->ended_ns = MAX(time_ns, 1);
	table->n_running--;
	if (!--process->n_references)
		free_record(process);
}

int64_t process_had_pid_until_ns(const struct process *process)
{
	/* An exec, or an exit and a fork, may have been among the events that were lost. */
	bool is_doubted = process->table->lost_until_ns > process->sampled_ns;
	return process->had_pid_ns ?: is_doubted ? MAX(process->sampled_ns, 1) : INT64_MAX;
}

struct process *process_ref(struct process *process)
{
	if (process)
		process->n_references++;
	return process;
}

void process_unref(struct process *process)
{
	if (!process)
		return;
	if (!--process->n_references)
		free_record(process);
	else if (process->n_references == 1 && !process->ended_ns && !process->older)
		end(process, process->table->now_ns);
}

void process_table_free(struct process_table *table)
{
	while (table && table->processes)
		// NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not follow uthash's lists
		end(table->processes, table->now_ns);
	free(table);
}

static size_t count_bytes(const struct process_table *table)
{
	return table->pool.bytes + table->n_records * PROCESS_BYTES;
}

size_t process_table_count(const struct process_table *table)
{
	return table->n_running;
}

struct process_room process_table_room(const struct process_table *table)
{
	return (struct process_room){ count_bytes(table), table->n_forgotten, table->n_left_out };
}

/* Only a small claim displaces a busy process, or large ones would be listed over and over. */
static bool make_room(struct process_table *table, const struct process *kept, enum claim claim)
{
	while (count_bytes(table) > table->max_bytes / CLAIM_FEW * claim) {
		struct process *oldest =
			table->exited && table->exited->older ? table->exited : table->by_use;
		if (oldest && oldest == kept)
			oldest = kept == table->by_use ? kept->newer : table->by_use;
		if (!oldest || (claim != CLAIM_FEW && !oldest->exited_ns &&
				table->now_ns - oldest->used_ns < IDLE_NS))
			return false;
		table->n_forgotten += !oldest->exited_ns;
		if (oldest->n_references == 1) {
			end(oldest, table->now_ns);
			continue;
		}
		forget_mappings(oldest);
		/* Other threads may go on, so it is only put behind the others that have exited. */
		if (oldest->exited_ns)
			process_table_exit(table, oldest->lineage.pids[0], table->now_ns);
	}
	return true;
}

/* @n_before is the number of mappings that its process has already. */
static enum claim claim_of(const struct mapping *mapping, size_t n_before)
{
	return n_before < MANY_MAPPINGS ? CLAIM_FEW
	       : mapping->file		? CLAIM_MANY_FILES
					: CLAIM_MANY_ANONYMOUS;
}

/* The order is only kept to the second, since every sample comes this way. */
static void note_use(struct process_table *table, struct process *process, int64_t time_ns)
{
	table->now_ns = MAX(table->now_ns, time_ns);
	if (table->now_ns - process->used_ns < NS_PER_S)
		return;
	process->used_ns = table->now_ns;
	DL_DELETE2(table->by_use, process, older, newer);
	DL_APPEND2(table->by_use, process, older, newer);
}

static struct process *find_any(const struct process_table *table, uint32_t pid)
{
	struct process *process;
	HASH_FIND(hh, table->processes, &pid, sizeof(pid), process);
	return process;
}

struct process *process_table_find(const struct process_table *table, uint32_t pid)
{
	struct process *process = find_any(table, pid);
	return process && !process->ended_ns ? process : NULL;
}

/* Ends whichever had the pid, which was surely its own until @had_pid_ns. */
static struct process *add(struct process_table *table, uint32_t pid, int64_t born_ns,
			   int64_t had_pid_ns)
{
	struct process *old = find_any(table, pid);
	if (old) {
		HASH_DEL(table->processes, old);
		old->had_pid_ns = MIN(process_had_pid_until_ns(old), old->ended_ns ?: had_pid_ns);
	}
	if (old && !old->ended_ns)
		end(old, born_ns);
	struct process *process =
		make_room(table, NULL, CLAIM_FEW) ? malloc(sizeof(*process)) : NULL;
	if (!process)
		return NULL;
	table->now_ns = MAX(table->now_ns, born_ns);
	*process = (struct process){ .lineage.pids[0] = pid,
				     .space.seen.pool = &table->pool,
				     .born_ns = born_ns,
				     .table = table,
				     .n_references = 1,
				     .n_losses = table->n_losses,
				     .life = ++table->n_lives,
				     .used_ns = table->now_ns };
	HASH_ADD(hh, table->processes, lineage.pids[0], sizeof(pid), process);
	if (!process->hh.tbl) {
		free(process);
		return NULL;
	}
	DL_APPEND2(table->by_use, process, older, newer);
	table->n_records++;
	table->n_running++;
	return process;
}

static void start_afresh(struct process_table *table, struct process *process)
{
	address_space_release(&process->space);
	process->n_losses = table->n_losses;
	process->dropped_ns = process->mapped_ns;
	process->program = NULL;
	process->executed_ns = 0;
	process->awaits_program = process->is_listing_ahead = false;
}

static void request_listing(struct process_table *table, struct process *process)
{
	listing_unref(process->space.listed);
	process->space.forked_ns = 0;
	process->space.listed = listing_new(&table->pool);
	process->space.has_gaps = !process->space.listed;
	if (!process->space.listed)
		return;
	process->space.listed->life = process->life;
	process->space.listed->mapped_ns = process->mapped_ns;
	table->source.request_listing(table->source.context, process,
				      listing_ref(process->space.listed));
}

static void start_from_listing(struct process_table *table, struct process *process)
{
	start_afresh(table, process);
	request_listing(table, process);
}

struct process *process_table_get(struct process_table *table, uint32_t pid)
{
	struct process *process = process_table_find(table, pid);
	if (process && process->older && process->n_losses == table->n_losses)
		return process;
	process = process ?: add(table, pid, 0, 0);
	if (!process)
		return NULL;
	if (!process->older)
		DL_APPEND2(table->by_use, process, older, newer);
	start_from_listing(table, process);
	process->is_listing_ahead = true;
	return process;
}

void process_table_fork(struct process_table *table, uint32_t parent_pid, uint32_t child_pid,
			int64_t time_ns)
{
	/* A parent outside our pid namespace has the number 0. */
	struct process *parent = parent_pid ? process_table_get(table, parent_pid) : NULL;
	if (parent)
		note_use(table, parent, time_ns);
	struct process inherited = parent ? *parent
					  : (struct process){ .space = { .seen.pool = &table->pool,
									 .has_gaps = true } };
	inherited.space = address_space_copy(&inherited.space);

	struct process *child = add(table, child_pid, time_ns, time_ns);
	if (!child) {
		address_space_release(&inherited.space);
		return;
	}
	child->space = inherited.space;
	child->space.forked_ns = child->space.forked_ns ?: time_ns;
	child->program = inherited.program;
	child->executed_ns = inherited.executed_ns;
	memcpy(child->lineage.pids + 1, inherited.lineage.pids, (N_LINEAGE - 1) * sizeof(uint32_t));
}

void process_table_exec(struct process_table *table, uint32_t pid, int64_t time_ns)
{
	const struct process *old = process_table_find(table, pid);
	struct lineage lineage = old ? old->lineage : (struct lineage){ { pid } };
	struct process *process = add(table, pid, time_ns, time_ns);
	if (!process)
		return;
	process->lineage = lineage;
	process->awaits_program = true;
	process->executed_ns = time_ns;
}

/* What was there before must not pass for it. The next sample that is cut brings a listing. */
static void leave_out(struct process_table *table, struct process *process,
		      const struct mapping *mapping)
{
	table->n_left_out++;
	process->space.has_gaps = true;
	process->dropped_ns = process->mapped_ns;
	if (address_space_may_hold(&process->space, mapping->start, mapping->end))
		start_afresh(table, process);
}

void process_table_map(struct process_table *table, struct process *process,
		       const struct mapping *mapping)
{
	struct address_space *space = &process->space;
	note_use(table, process, mapping->since_ns);
	if (mapping->file || mapping->lacks_file)
		process->mapped_ns = mapping->since_ns;
	if (process->awaits_program && mapping->file) {
		process->program = mapping->file;
		process->awaits_program = false;
	}
	struct mapping old;
	bool is_over_file = !mapping->file &&
			    address_space_find(space, mapping->start, INT64_MAX, &old) == 0 &&
			    old.file;
	/* A program cannot be unloaded, so anonymous memory in its place holds a copy of it. */
	if (is_over_file && old.file == process->program)
		return;

	/* In a library's place it may be a copy too, or follow a dlclose. Only /proc can tell. */
	bool may_be_copy = is_over_file && !old.is_copy && mapping->end <= old.end;
	size_t n_listed = space->listed ? space->listed->mappings.n : 0;
	if (!make_room(table, process, claim_of(mapping, space->seen.n + n_listed)) ||
	    (may_be_copy ? address_space_forget(space, mapping->start, mapping->end)
			 : address_space_map(space, mapping)) < 0)
		leave_out(table, process, mapping);
	else if (space->seen.n > MAX(DOUBTFUL_MAPPINGS, 2 * n_listed))
		start_from_listing(table, process);
	else if (may_be_copy)
		request_listing(table, process);
}

void process_table_exit(struct process_table *table, uint32_t pid, int64_t time_ns)
{
	struct process *process = process_table_find(table, pid);
	if (!process)
		return;
	if (process->exited_ns)
		DL_DELETE(table->exited, process);
	process->exited_ns = process->exited_ns ?: time_ns;
	process->checked_ns = time_ns;
	DL_APPEND(table->exited, process);
}

void process_table_distrust(struct process_table *table, int64_t until_ns)
{
	table->n_losses++;
	table->lost_until_ns = until_ns;
}

/* It forked or executed where we could not see, such as outside our cgroup. */
static struct process *replace_unseen(struct process_table *table, struct process *old,
				      int64_t born_ns)
{
	struct lineage lineage = old->lineage;
	/* A listing from after the loss has what was lost, and there may be no other. */
	bool keeps_listing = old->is_listing_ahead;
	struct address_space space = address_space_copy(&old->space);
	struct process *process = add(table, lineage.pids[0], born_ns, old->sampled_ns);
	if (!process) {
		address_space_release(&space);
		return NULL;
	}
	process->lineage = lineage;
	process->space = space;
	process->is_listing_ahead = true;
	if (!keeps_listing)
		start_from_listing(table, process);
	return process;
}

struct process *process_table_identify(struct process_table *table, uint32_t pid, uint64_t start_ns,
				       uint64_t exec_count, int64_t time_ns)
{
	struct process *process = process_table_get(table, pid);
	if (!process || time_ns < process->born_ns)
		return NULL;
	if (process->start_ns && process->start_ns != start_ns)
		process = replace_unseen(table, process, MIN((int64_t)start_ns, time_ns));
	else if (process->start_ns && process->exec_count != exec_count)
		process = replace_unseen(table, process, time_ns);
	if (!process)
		return NULL;
	note_use(table, process, time_ns);
	process->is_listing_ahead &= time_ns < table->lost_until_ns;
	process->sampled_ns = MAX(process->sampled_ns, time_ns);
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
				 const struct listing *listing)
{
	const struct process *process = process_table_find(table, pid);
	/* In a flood of events one loss follows another, and each brings a new listing. */
	return process && (process->space.listed == listing ||
			   (process->life == listing->life && listing->n_references > 1));
}

static bool is_same(const struct mapping *a, const struct mapping *b)
{
	return a->start == b->start && a->end == b->end && a->file == b->file &&
	       a->file_offset == b->file_offset && a->since_ns == b->since_ns &&
	       a->is_copy == b->is_copy;
}

static void cut_off(struct mapping_tree *tree, uint64_t address)
{
	if (mapping_tree_next(tree, address) &&
	    mapping_tree_replace(tree, address, UINT64_MAX, NULL) < 0)
		mapping_tree_release(tree);
}

/* An event took it for any anonymous memory, if it came while the file was still unknown. */
static void uncover_copy(struct address_space *space, const struct mapping *copy)
{
	const struct mapping *seen = mapping_tree_next(&space->seen, copy->start);
	if (seen && !seen->file && seen->start == copy->start && seen->end == copy->end)
		address_space_forget(space, copy->start, copy->end);
}

/* Forks are listed one after another and hardly differ, so each is made by changing the last. */
void process_table_fill_listing(struct process_table *table, uint32_t pid, struct listing *listing,
				const struct mapping *mappings, size_t n, size_t n_left_out)
{
	struct process *process = process_table_find(table, pid),
		       *model = process_table_find(table, table->model_pid);
	struct mapping_tree *tree = &listing->mappings;
	if (n >= MANY_MAPPINGS) {
		if (model && model != process && model->space.listed)
			*tree = mapping_tree_copy(&model->space.listed->mappings);
		table->model_pid = pid;
	}
	/* Any of them may be one that came after the request, and whose event was not kept. */
	int64_t doubted_ns = process->dropped_ns > listing->mapped_ns ? process->dropped_ns : 0;
	uint64_t done = 0;
	for (size_t i = 0; i < n; i++) {
		/* Samples from before the events saw it arrive must not use it. */
		struct mapping listed = mappings[i];
		listed.since_ns = MAX(doubted_ns, address_space_arrival(&process->space,
									listed.start, listed.end));
		if (listed.is_copy && listing == process->space.listed)
			uncover_copy(&process->space, &listed);
		const struct mapping *old = mapping_tree_next(tree, done);
		if ((old && is_same(old, &listed)) ||
		    (make_room(table, process, claim_of(&listed, i)) &&
		     mapping_tree_replace(tree, MIN(done, listed.start), listed.end, &listed) ==
			     0)) {
			done = listed.end;
		} else {
			n_left_out++;
			cut_off(tree, done);
		}
	}
	table->n_left_out += n_left_out;
	listing->whole_ns = n && !n_left_out ? table->now_ns : 0;
	cut_off(tree, done);
}

bool process_table_defer_listing(struct process_table *table, uint32_t pid,
				 const struct listing *listing)
{
	struct process *process = process_table_find(table, pid);
	/* One reference is the process's, and one the caller's. */
	if (process->space.listed != listing || listing->n_references > 2)
		return false;
	process->n_losses = table->n_losses - 1;
	return true;
}

void process_table_set_time(struct process_table *table, int64_t now_ns)
{
	table->now_ns = MAX(table->now_ns, now_ns);
}

void process_table_expire(struct process_table *table, int64_t now_ns)
{
	const struct process_source *source = &table->source;
	process_table_set_time(table, now_ns);
	make_room(table, NULL, CLAIM_FEW);
	while (table->exited && now_ns - table->exited->checked_ns >= LINGER_NS) {
		uint32_t pid = table->exited->lineage.pids[0];
		if (source->is_running(source->context, pid))
			process_table_exit(table, pid, now_ns);
		else
			end(table->exited, now_ns);
	}

	/* An exit goes unseen if its event is lost, or the process has left our cgroup. */
	if (now_ns - table->urgent_census_ns < URGENT_CENSUS_NS)
		return;
	bool is_of_all = now_ns - table->census_ns >= CENSUS_INTERVAL_NS ||
			 table->lost_until_ns >= table->census_ns;
	table->urgent_census_ns = now_ns;
	table->census_ns = is_of_all ? now_ns : table->census_ns;
	struct process *process, *next;
	HASH_ITER(hh, table->processes, process, next)
		if (!process->exited_ns && !process->ended_ns &&
		    (is_of_all || process->n_references > 1) &&
		    !source->is_running(source->context, process->lineage.pids[0]))
			process_table_exit(table, process->lineage.pids[0], now_ns);
}
