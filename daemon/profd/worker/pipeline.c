#include "profd/worker/pipeline.h"

#include <utlist.h>
#include <zstd.h>

#include "profd/kernel_clock.h"
#include "profd/worker/memory_shares.h"
#include "profd/worker/thread_labels.h"
#include "ring/snapshot.h"

#define MAX_WAITING_BYTES (64 * MIB)
#define SCRATCH_BYTES (4 * MIB) /* of which only what is touched takes memory */
#define MIN_HINT_BYTES (8 * KIB)

enum {
	MAX_BORROWINGS = 8, /* of files' instructions, for one sample */
	BEST_PACKING = 64,  /* with less room than this leaves, compressing is wasted */
};

/* A sample with what it needs of its process, which may be gone before the sample is done. */
struct placed_sample {
	const struct sample_record *record;
	struct address_space space;
	struct lineage lineage;
	int64_t born_ns, executed_ns;
	bool has_compiled_code;
	bool is_provisional;
	uint8_t n_borrowings;
	int cpu;
	const void *awaited;
	struct entry *entry; /* in the ledger, for a wait or an allocation */
};

struct waiting_sample {
	struct placed_sample sample;
	size_t size;
	size_t record_size, packed_size; /* the second is 0 unless its stacks are compressed */
	struct waiting_sample *prev, *next;
	struct sample_record record; /* with all that follows it */
};

struct attempt {
	struct pipeline *pipeline;
	struct placed_sample *sample;
	bool may_wait;
};

static enum region_status find_code(void *context, uint64_t address, struct code_region *ret)
{
	struct attempt *attempt = context;
	struct placed_sample *sample = attempt->sample;
	struct mapping mapping;
	int err = address_space_find(&sample->space, address, (int64_t)sample->record->time_ns,
				     &mapping);
	if (err == -EAGAIN && attempt->may_wait) {
		sample->awaited = sample->space.listed;
		return REGION_PENDING;
	}
	if (err < 0)
		return REGION_UNMAPPED;
	const void *awaited = NULL;
	enum region_status status =
		files_find_code(attempt->pipeline->files, &mapping, &sample->lineage, address,
				(int64_t)sample->record->time_ns, ret, &awaited);
	sample->has_compiled_code |= status == REGION_ANONYMOUS;
	if (status != REGION_PENDING)
		return status;
	sample->awaited = awaited;
	return attempt->may_wait ? REGION_PENDING : REGION_NO_FILE;
}

static int add_stack(struct pipeline *pipeline, const struct sample_record *record,
		     const struct unwind_result *user)
{
	struct live *live = pipeline->live;
	struct stack_builder builder = stack_begin(live, pipeline->trails, record->task.tid);
	if (user->stop != UNWIND_COMPLETE)
		stack_push(&builder,
			   profile_add_truncation(live->profile, unwind_stop_name(user->stop)));
	struct mixed_stack *mixed = &pipeline->mixed_stack;
	bool is_mixed = record_interpreter_stack(record).walk.n_frames;
	if (is_mixed && mixed_stack_build(mixed, &pipeline->user_names, live, record, user) < 0)
		return -ENOMEM;
	for (size_t i = is_mixed ? mixed->n_frames : user->n_frames; i-- > 0;)
		stack_push(&builder, is_mixed ? (int)mixed->frames[i]
					      : user_names_frame(&pipeline->user_names, live,
								 &user->frames[i]));
	/* All but the first are return addresses. */
	for (size_t i = record_kernel_stack(record).n; i-- > 0;)
		stack_push(&builder,
			   kernel_names_frame(pipeline->kernel_names, live,
					      record_kernel_stack(record).frames[i] - !!i));
	return builder.stack;
}

static enum event_source source_of(const struct pipeline *pipeline,
				   const struct sample_record *record)
{
	return pipeline->events.items[record->cause.event].source;
}

static int find_origin(struct pipeline *pipeline, const struct placed_sample *sample,
		       const struct unwind_result *user, struct origin *ret)
{
	const struct sample_record *record = sample->record;
	struct profile *profile = pipeline->live->profile;
	int stack = add_stack(pipeline, record, user);
	int labels = labels_get(pipeline->labels, pipeline->live, &record->task,
				sample->executed_ns, pipeline->wall_offset_ns);
	if (labels >= 0 && record_thread_labels(record).size)
		labels = thread_labels_add(profile, labels,
					   (const void *)record_thread_labels(record).data,
					   record_thread_labels(record).size);
	if (stack < 0 || labels < 0)
		return -ENOMEM;
	*ret = (struct origin){ trim_stack(profile, source_of(pipeline, record), stack), labels };
	return 0;
}

/* Returns what jit_names_apply() does, or 0 if the sample has no compiled code. */
static int name_compiled_code(struct pipeline *pipeline, const struct placed_sample *sample,
			      enum unwind_stop stop, bool may_hold, struct profile_sample *named)
{
	if (!sample->has_compiled_code)
		return 0;
	struct jit_sample details = { sample->record, &sample->lineage, sample->born_ns, stop,
				      may_hold };
	return jit_names_apply(pipeline->jit_names, &details, named);
}

/* The sample of a wait or a block cannot be held once it is in the ledger, so it waits before. */
static bool awaits_compiled_names(struct pipeline *pipeline, struct placed_sample *sample)
{
	if (!sample->has_compiled_code || !(sample->entry || sample->is_provisional))
		return false;
	struct jit_sample details = { sample->record, &sample->lineage,
				      .born_ns = sample->born_ns };
	sample->awaited = jit_names_awaited(pipeline->jit_names, &details);
	return sample->awaited;
}

static struct origin *held_origin(const struct pipeline *pipeline,
				  const struct sample_record *record)
{
	return ledger_find_origin(&pipeline->ledger, record,
				  source_of(pipeline, record) == SOURCE_WAITS);
}

/* From now on, the wait or the block of a provisional sample is counted under its whole stack. */
static void amend(struct pipeline *pipeline, const struct placed_sample *sample,
		  const struct unwind_result *user)
{
	const struct sample_record *record = sample->record;
	struct origin origin, *held = held_origin(pipeline, record);
	if (!held || find_origin(pipeline, sample, user, &origin) < 0)
		return;
	struct profile_sample named = { .stack = origin.stack, .labels = origin.labels };
	if (name_compiled_code(pipeline, sample, user->stop, false, &named) >= 0)
		*held = (struct origin){ named.stack, named.labels };
}

static int keep(struct pipeline *pipeline, const struct placed_sample *sample,
		const struct unwind_result *user)
{
	const struct sample_record *record = sample->record;
	struct origin origin = { 0 };
	int64_t time_ns = (int64_t)record->time_ns + pipeline->wall_offset_ns;
	int err = find_origin(pipeline, sample, user, &origin);
	struct profile_sample kept = { .time_ns = MAX(time_ns, 0),
				       .count = 1,
				       .stack = origin.stack,
				       .labels = origin.labels,
				       .cpu = sample->cpu };
	bool is_whole = source_of(pipeline, record) != SOURCE_WAITS;
	if (!err && is_whole)
		err = weigh(&pipeline->weighing, pipeline->live, &record->cause, &kept);
	int n_held = 0;
	if (!err) {
		bool may_hold = is_whole && !sample->entry;
		n_held = name_compiled_code(pipeline, sample, user->stop, may_hold, &kept);
		err = MIN(n_held, 0);
		origin.stack = kept.stack;
	}
	if (!err && is_whole && !n_held)
		err = live_add_sample(pipeline->live, &kept);
	if (sample->entry)
		ledger_fill(&pipeline->ledger, sample->entry, err < 0 ? NULL : &origin);
	pipeline->totals->kept_by_event[record->cause.event] += !err;
	return err;
}

/* Teaches the BPF program how much of this process's stacks of unknown size is worth copying. */
static void update_hint(struct pipeline *pipeline, const struct sample_record *record,
			const struct unwind_result *user)
{
	struct stack_hint *hint = &pipeline->control->hints[record->task.pid % N_STACK_HINTS];
	uint64_t copied = MAX(record->stacks[STACK_INNER].size, record->stacks[STACK_OUTER].size);
	uint64_t used = user->stack_bytes_used;
	if ((record->flags & SAMPLE_MIDDLE_LEFT_OUT) && user->n_frames &&
	    user->frames[user->n_frames - 1].sp - record->stacks[STACK_OUTER].address <
		    record->stacks[STACK_OUTER].size)
		used = MAX_STACK_COPY_BYTES;
	uint64_t own_depth = record_own_stack_depth(record, user);
	uint64_t wanted = user->wants_more_stack && !own_depth ? 4 * copied : 2 * used;
	uint32_t *need = &pipeline->stack_needs[record->task.pid % N_STACK_HINTS];
	bool is_new = hint->pid != record->task.pid;
	/* Its first stacks are seldom its deepest, and its deep ones may be rare, so both fall
	 * slowly. */
	uint64_t old = is_new ? UNHINTED_STACK_BYTES : hint->bytes - hint->bytes / 128;
	*need = MIN(MAX(wanted, is_new ? 0 : *need - *need / 8192), MAX_STACK_COPY_BYTES);
	hint->bytes = MAX(MAX(*need, old), MIN_HINT_BYTES);
	uint64_t old_own = is_new ? UNHINTED_STACK_BYTES : hint->own_bytes - hint->own_bytes / 256;
	hint->own_bytes = MAX(old_own, 2 * own_depth);
	hint->pid = record->task.pid;
}

/* Returns -EAGAIN, with what it awaits noted, or else why the unwinding stopped. */
static int attempt_sample(struct pipeline *pipeline, struct placed_sample *sample, bool may_wait)
{
	const struct sample_record *record = sample->record;
	struct unwind_result user = { .stop = UNWIND_COMPLETE };
	if (record->flags & SAMPLE_HAS_USER) {
		struct snapshot snapshot;
		record_snapshot(record, &snapshot);
		struct attempt attempt = { pipeline, sample, may_wait };
		const struct code_map code = { find_code, &attempt };
		int err = unwind(pipeline->unwinder, pipeline->mode, &snapshot, &code, &user);
		const void *lender = files_end_walk(pipeline->files,
						    may_wait && err >= 0 &&
							    sample->n_borrowings < MAX_BORROWINGS);
		if (lender) {
			sample->awaited = lender;
			sample->n_borrowings++;
		}
		if (err < 0 || lender ||
		    mixed_stack_prepare(&pipeline->mixed_stack, record, &user, &code) < 0)
			return -EAGAIN;
	}
	if (may_wait &&
	    !kernel_names_ready(pipeline->kernel_names, record_kernel_stack(record).frames,
				record_kernel_stack(record).n, pipeline->now_ns)) {
		sample->awaited = pipeline->kernel_names;
		return -EAGAIN;
	}
	if (may_wait && awaits_compiled_names(pipeline, sample))
		return -EAGAIN;
	if (sample->is_provisional) {
		amend(pipeline, sample, &user);
		return user.stop;
	}
	if (record->flags & SAMPLE_TOP_GUESSED)
		update_hint(pipeline, record, &user);

	struct totals *totals = pipeline->totals;
	++*(keep(pipeline, sample, &user) < 0 ? &totals->lost[LOSS_OUT_OF_MEMORY]
					      : &totals->kept[user.stop]);
	totals->compared += user.comparison != COMPARISON_NONE;
	totals->disagreed += user.comparison == COMPARISON_DISAGREED;
	return user.stop;
}

static void stop_waiting(struct pipeline *pipeline, struct waiting_sample *waiting)
{
	if (waiting->sample.is_provisional) {
		DL_DELETE(pipeline->provisional, waiting);
		pipeline->provisional_bytes -= waiting->size;
	} else {
		DL_DELETE(pipeline->waiting, waiting);
		pipeline->n_waiting--;
		pipeline->waiting_bytes -= waiting->size;
	}
}

static void discard(struct pipeline *pipeline, struct waiting_sample *waiting)
{
	stop_waiting(pipeline, waiting);
	address_space_release(&waiting->sample.space);
	free(waiting);
}

static int attempt_again(struct pipeline *pipeline, struct waiting_sample *waiting, bool may_wait)
{
	if (!waiting->packed_size)
		return attempt_sample(pipeline, &waiting->sample, may_wait);
	size_t stack_bytes = sample_stack_bytes(&waiting->record);
	size_t head_size = waiting->record_size - stack_bytes;
	const char *packed = (char *)waiting + offsetof(struct waiting_sample, record);
	waiting->sample.record = memcpy(pipeline->scratch, packed, head_size);
	ZSTD_decompressDCtx(pipeline->unpacker, pipeline->scratch + head_size, stack_bytes,
			    packed + head_size, waiting->packed_size);
	return attempt_sample(pipeline, &waiting->sample, may_wait);
}

static void retry(struct pipeline *pipeline, struct waiting_sample *list, const void *awaited)
{
	struct waiting_sample *waiting, *next;
	DL_FOREACH_SAFE(list, waiting, next)
		if (waiting->sample.awaited == awaited &&
		    attempt_again(pipeline, waiting, true) != -EAGAIN)
			discard(pipeline, waiting);
}

static void on_progress(void *context, const void *awaited)
{
	struct pipeline *pipeline = context;
	retry(pipeline, pipeline->provisional, awaited);
	retry(pipeline, pipeline->waiting, awaited);
}

static void give_up(struct pipeline *pipeline, struct waiting_sample *waiting)
{
	struct placed_sample *sample = &waiting->sample;
	attempt_again(pipeline, waiting, false);
	if (!TAKE(sample->entry) ||
	    pipeline->provisional_bytes + waiting->size > pipeline->max_waiting_bytes / 4) {
		discard(pipeline, waiting);
		return;
	}
	stop_waiting(pipeline, waiting);
	sample->is_provisional = true;
	DL_APPEND(pipeline->provisional, waiting);
	pipeline->provisional_bytes += waiting->size;
}

/*
 * Large stacks would fill the queue while one library is read, so past a quarter of it they are
 * compressed. Returns their size in the scratch buffer, or 0.
 */
static size_t pack_stacks(struct pipeline *pipeline, const char *stacks, size_t size)
{
	if (pipeline->waiting_bytes < pipeline->max_waiting_bytes / 4 ||
	    pipeline->waiting_bytes + size / BEST_PACKING > pipeline->max_waiting_bytes)
		return 0;
	size_t packed =
		ZSTD_compressCCtx(pipeline->packer, pipeline->scratch, size, stacks, size, -1);
	return ZSTD_isError(packed) ? 0 : packed;
}

static void set_aside(struct pipeline *pipeline, struct placed_sample *sample, size_t record_size)
{
	size_t stack_bytes = sample_stack_bytes(sample->record);
	size_t head_size = record_size - stack_bytes;
	const char *stacks = (const char *)sample->record + head_size;
	size_t packed_size =
		record_size <= SCRATCH_BYTES ? pack_stacks(pipeline, stacks, stack_bytes) : 0;
	size_t size =
		offsetof(struct waiting_sample, record) + head_size + (packed_size ?: stack_bytes);
	struct waiting_sample *waiting =
		pipeline->waiting_bytes + size <= pipeline->max_waiting_bytes ? malloc(size) : NULL;
	if (!waiting) {
		attempt_sample(pipeline, sample, false);
		return;
	}
	char *copy = (char *)waiting + offsetof(struct waiting_sample, record);
	waiting->sample = *sample;
	waiting->sample.record = memcpy(copy, sample->record, head_size);
	memcpy(copy + head_size, packed_size ? pipeline->scratch : stacks,
	       packed_size ?: stack_bytes);
	waiting->sample.space = address_space_copy(&sample->space);
	waiting->size = size;
	waiting->record_size = record_size;
	waiting->packed_size = packed_size;
	DL_APPEND(pipeline->waiting, waiting);
	pipeline->n_waiting++;
	pipeline->waiting_bytes += size;
}

void pipeline_add_sample(struct pipeline *pipeline, const struct sample_record *record, size_t size,
			 int cpu)
{
	struct totals *totals = pipeline->totals;
	totals->read++;
	if (!record_is_whole(record, size) || record->cause.event >= pipeline->events.n ||
	    (int64_t)record->time_ns < pipeline->started_ns) {
		totals->lost[LOSS_WORKER_RESTART]++;
		return;
	}
	totals->stack_bytes += sample_stack_bytes(record);
	if (record_cgroup_names(record).size)
		labels_learn_cgroup(pipeline->labels, record->task.cgroup_id,
				    (const char *)record_cgroup_names(record).data,
				    record_cgroup_names(record).size);

	code_table_learn(&pipeline->mixed_stack.codes, record->task.pid,
			 record_interpreter_stack(record).definitions);

	struct process *process = processes_identify(&pipeline->processes, record);
	struct placed_sample sample = { .record = record, .cpu = cpu };
	enum event_source source = source_of(pipeline, record);
	if (source == SOURCE_WAITS || source == SOURCE_HEAP) {
		sample.entry =
			ledger_reserve(&pipeline->ledger, record, cpu, source == SOURCE_WAITS);
		if (!sample.entry) {
			totals->lost[LOSS_OUT_OF_MEMORY]++;
			return;
		}
	}
	if (process) {
		sample.space = process->space;
		sample.lineage = process->lineage;
		sample.born_ns = process->born_ns;
		sample.executed_ns = process->executed_ns;
	}
	int result = attempt_sample(pipeline, &sample, true);
	if (result == -EAGAIN)
		set_aside(pipeline, &sample, size);
	else if (result == UNWIND_NO_MAPPING && process)
		process_table_relist(pipeline->processes.table, process, pipeline->now_ns);
}

void pipeline_add_event(struct pipeline *pipeline, const struct perf_event_header *event,
			int64_t time_ns)
{
	if (event->type == PERF_RECORD_LOST) {
		const uint64_t *id_and_count = (const uint64_t *)(event + 1);
		pipeline->totals->lost_side_band_events += id_and_count[1];
		process_table_distrust(pipeline->processes.table, time_ns);
	} else if (event->type == PERF_RECORD_KSYMBOL) {
		kernel_names_apply(pipeline->kernel_names, event);
	} else {
		processes_apply(&pipeline->processes, event, time_ns);
		ledger_add_event(&pipeline->ledger, event, time_ns);
	}
}

bool pipeline_is_behind(const struct pipeline *pipeline, int64_t time_ns)
{
	return pipeline->waiting && (int64_t)pipeline->waiting->record.time_ns < time_ns;
}

void pipeline_give_up(struct pipeline *pipeline, int64_t time_ns)
{
	while (pipeline_is_behind(pipeline, time_ns))
		give_up(pipeline, pipeline->waiting);
}

void pipeline_expire(struct pipeline *pipeline)
{
	struct waiting_sample *waiting, *next;
	DL_FOREACH_SAFE(pipeline->provisional, waiting, next)
		if (!held_origin(pipeline, &waiting->record))
			discard(pipeline, waiting);
}

int pipeline_init(struct pipeline *pipeline, struct shared_state *shared,
		  struct sampler_control *control, struct errands *errands, struct live *live)
{
	pipeline->totals = &shared->totals;
	pipeline->control = control;
	pipeline->live = live;
	pipeline->events = shared->setup.settings.events;
	pipeline->weighing.events = &pipeline->events;
	ledger_init(&pipeline->ledger, live, control);
	pipeline->started_ns = kernel_clock_ns(CLOCK_BOOTTIME);
	pipeline->unwinder = pipeline->user_names.unwinder = unwinder_new(&shared->busy_tags[0]);
	pipeline->files = files_new(errands, pipeline->unwinder, on_progress, pipeline);
	pipeline->labels = labels_new(control, shared->setup.host_id);
	pipeline->kernel_names = kernel_names_new(errands, on_progress, pipeline);
	pipeline->jit_names =
		jit_names_new(errands, live, &shared->totals, shared->setup.settings.is_recording);
	pipeline->packer = ZSTD_createCCtx();
	pipeline->unpacker = ZSTD_createDCtx();
	pipeline->scratch = malloc(SCRATCH_BYTES);
	/* They were known to an earlier worker. */
	pipeline->mixed_stack.codes.known =
		memset(control->known_codes, 0, sizeof(control->known_codes));
	memset(control->known_pids, 0, sizeof(control->known_pids));
	if (!pipeline->jit_names || !pipeline->unwinder || !pipeline->files || !pipeline->labels ||
	    !pipeline->kernel_names || !pipeline->packer || !pipeline->unpacker ||
	    !pipeline->scratch)
		return -ENOMEM;
	jit_names_set_listener(pipeline->jit_names, on_progress, pipeline);
	pipeline->processes = (struct processes){ .errands = errands,
						  .files = pipeline->files,
						  .jit_names = pipeline->jit_names,
						  .only_pid = shared->setup.settings.only_pid,
						  .known_pids = control->known_pids,
						  .on_progress = on_progress,
						  .context = pipeline };
	return processes_start(&pipeline->processes);
}

void pipeline_configure(struct pipeline *pipeline, const struct settings *settings)
{
	pipeline->mode = settings->unwinder;
	pipeline->user_names.is_native_only = settings->is_native_only;
	pipeline->control->max_stack_bytes = settings->stack_bytes;

	uint64_t all = settings->max_memory_bytes;
	/* A quarter as much again is for the provisional ones. */
	pipeline->max_waiting_bytes =
		MIN(memory_share(all, SHARE_WAITING_SAMPLES) / 5 * 4, MAX_WAITING_BYTES);
	files_set_limit(pipeline->files, memory_share(all, SHARE_FILES));
	jit_names_set_limit(pipeline->jit_names, memory_share(all, SHARE_COMPILED_CODE));
	ledger_set_limit(&pipeline->ledger, memory_share(all, SHARE_LEDGER));
	processes_set_limit(&pipeline->processes, memory_share(all, SHARE_PROCESSES));
	pipeline->mixed_stack.codes.max_bytes = memory_share(all, SHARE_INTERPRETED_CODE);
}
