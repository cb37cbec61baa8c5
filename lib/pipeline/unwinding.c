#include "pipeline/unwinding.h"

#include "runtime/go_frames.h"
#include "runtime/process_configs.h"

enum {
	MAX_BORROWINGS = 8 /* of files' instructions, for one sample */
};

void unwinding_learn(struct unwinding *unwinding, const struct sample_record *record)
{
	struct reader names = record_section(record, SECTION_CGROUP_NAMES);
	if (names.size)
		labels_learn_cgroup(unwinding->labels, record->task.cgroup_id,
				    (const char *)names.data, names.size);
	struct reader definitions = record_interpreter_stack(record).definitions;
	if (definitions.size)
		code_table_learn(&unwinding->interleaver.codes, record->task.pid, definitions);
}

struct code_search {
	struct unwinding *unwinding;
	struct attempt *attempt;
	struct address_space space;
	bool may_wait;
};

static enum region_status find_code(void *context, uint64_t address, struct code_region *ret)
{
	const struct code_search *search = context;
	struct attempt *attempt = search->attempt;
	struct process *process = attempt->sample->event.process;
	int64_t time_ns = attempt->sample->event.time_ns;
	struct mapping mapping;
	int err = address_space_find(&search->space, address, time_ns, &mapping);
	if (err == -EAGAIN && search->may_wait) {
		attempt->awaited = &search->space.listed->waiting;
		return REGION_PENDING;
	}
	if (err == -ENOENT && address_space_is_whole(&search->space, time_ns))
		return REGION_UNMAPPED;
	if (err < 0 || mapping.lacks_file)
		return REGION_UNKNOWN;
	struct wait_list *awaited = NULL;
	enum region_status status =
		files_find_code(search->unwinding->files, &mapping, &process->lineage, address,
				time_ns, ret, &awaited);
	if (status == REGION_PENDING && !search->may_wait)
		return REGION_NO_FILE;
	if (status == REGION_PENDING)
		attempt->awaited = awaited;
	const struct binary *binary =
		status == REGION_FOUND ? ((const struct file *)ret->owner)->binary : NULL;
	if (binary && binary->runtimes.n) {
		process_configs_attach(search->unwinding->control, process, time_ns,
				       &binary->runtimes, ret->bias);
		process_configs_remember(search->unwinding->control, attempt->record->program_key,
					 time_ns, &binary->runtimes);
		readers_see_binary(search->unwinding->readers, process, &binary->runtimes);
		uint64_t list = go_goroutine_list(ret->table);
		if (list)
			attempt->goroutine_list = list + ret->bias;
	}
	return status;
}

/* @ret is of no use if the attempt then awaits something. */
static void walk(struct unwinding *unwinding, struct attempt *attempt, struct unwind_result *ret)
{
	struct snapshot snapshot;
	record_snapshot(attempt->record, &snapshot);
	struct code_search search = { unwinding, attempt,
				      address_space_for(attempt->space, attempt->record->entry_sp),
				      attempt->patience & WAITS_FOR_FILES };
	struct code_map code = { .find = find_code, .context = &search };
	struct process *process = attempt->sample->event.process;
	struct read_walk *read = &unwinding->read_walk;
	*read = (struct read_walk){ .snapshot = &snapshot,
				    .code = &code,
				    .time_ns = attempt->sample->event.time_ns };
	readers_begin_walk(unwinding->readers, process, search.may_wait, read);
	code.guide = read->target ? &read->guide : NULL;
	int err = unwind(unwinding->unwinder, unwinding->mode, &snapshot, &code, ret);
	/* What is asked on the side must not make the sample wait for a file that it does not need.
	 */
	search.may_wait = false;
	struct wait_list *reader = readers_end_walk(unwinding->readers, process, read, err < 0);
	search.may_wait = attempt->patience & WAITS_FOR_FILES;
	struct wait_list *lender = files_end_walk(
		unwinding->files,
		search.may_wait && err >= 0 && attempt->sample->n_borrowings < MAX_BORROWINGS);
	if (lender) {
		attempt->awaited = lender;
		attempt->sample->n_borrowings++;
	} else if (reader) {
		attempt->awaited = reader;
	} else if (err >= 0) {
		struct runtime_walk walked = record_interpreter_stack(attempt->record).walk;
		interleave_prepare(&unwinding->interleaver, &walked, ret, &code);
	}
}

static int append(struct frame_array *frames, int id)
{
	frames->ids[frames->n++] = id;
	return MIN(id, 0);
}

static int name_frames(struct unwinding *unwinding, const struct sample_record *record,
		       struct kernel_stack kernel, const struct unwind_result *user,
		       struct frame_array *frames)
{
	struct user_names *names = &unwinding->user_names;
	int err = 0;
	frames->n = frames->n_compiled = 0;
	/* All but the first are return addresses. */
	for (size_t i = 0; !err && i < MIN(kernel.n, MAX_KERNEL_FRAMES); i++)
		err = append(frames,
			     kernel_names_frame(unwinding->kernel_names, names->live,
						kernel.frames[i] - !!i, (int64_t)record->time_ns));
	if (user->n_frames && record_interpreter_stack(record).walk.n_frames)
		err = err ?: interleave(&unwinding->interleaver, names, record, user, frames);
	else
		for (size_t i = 0; !err && i < user->n_frames; i++)
			err = append(frames, user_names_frame(names, &user->frames[i], frames));
	if (!err && user->stop != UNWIND_COMPLETE)
		err = append(frames, profile_add_truncation(names->live->profile,
							    unwind_stop_name(user->stop)));
	return err;
}

static int find_labels(struct unwinding *unwinding, struct attempt *attempt)
{
	struct live_table *live = unwinding->user_names.live;
	const struct process *process = attempt->sample->event.process;
	struct run *run = attempt->sample->run;
	if (!process)
		run = run_after(run, attempt->record->exec_count);
	int id = labels_get(unwinding->labels, live, &attempt->record->task, run,
			    process ? process->executed_ns : 0);
	if (id < 0)
		return id;
	attempt->task_labels = id;

	const struct sample_record *record = attempt->record;
	const struct otel_context *context = otel_context_of(process);
	struct label_set own;
	own.n = 0;
	otel_put_resource(context, &own);
	label_set_put_array(&own, record_section(record, SECTION_THREAD_LABELS), true);
	label_set_put_array(&own, record_section(record, SECTION_GO_LABELS), false);
	otel_put_thread(context, record_section(record, SECTION_OTEL_CONTEXT), &own);
	return own_labels_add(&unwinding->own_labels, live, id, &own, (int64_t)record->time_ns);
}

void unwinding_attempt(struct unwinding *unwinding, struct attempt *attempt, int64_t now_ns)
{
	const struct sample_record *record = attempt->record;
	struct unwind_result user = { .stop = UNWIND_COMPLETE };
	if (record->flags & SAMPLE_HAS_USER)
		walk(unwinding, attempt, &user);
	/* An interval's sample would hold up all the later ones. */
	else if (attempt->patience & WAITS_FOR_FILES && !attempt->sample->event.kind)
		attempt->awaited = run_awaited(attempt->sample->run, record->exec_count);
	struct kernel_stack kernel = record_kernel_stack(record);
	if (!attempt->awaited && (attempt->patience & WAITS_FOR_FILES))
		attempt->awaited = kernel_names_awaited(unwinding->kernel_names, kernel, now_ns)
					   ?: otel_awaited(attempt->sample->event.process, record);
	if (attempt->awaited)
		return;

	if (!attempt->sample->is_provisional && record->flags & SAMPLE_TOP_GUESSED)
		stack_hints_update(&unwinding->hints, record, &user);
	for (size_t i = 0; user.comparison == COMPARISON_AGREED && i < user.n_frames; i++)
		if (!user_names_verify(&unwinding->user_names, &user.frames[i]))
			user.comparison = COMPARISON_DISAGREED;
	if (sample_awaits_counting(attempt->sample)) {
		unwinding->totals->compared += user.comparison != COMPARISON_NONE;
		unwinding->totals->disagreed += user.comparison == COMPARISON_DISAGREED;
		attempt->sample->is_verified = user.comparison == COMPARISON_AGREED;
	}
	int labels = name_frames(unwinding, record, kernel, &user, attempt->frames)
			     ?: find_labels(unwinding, attempt);
	attempt->frames->labels = labels;
	attempt->err = MIN(labels, 0);
	attempt->sample->stop = user.stop;
	attempt->record = NULL;
}
