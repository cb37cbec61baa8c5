#include "pipeline/goroutines/parked.h"

#include "pipeline/goroutines/wait_kinds.h"
#include "profile/free_labels.h"
#include "runtime/go_parked.h"

/* A million goroutines for a quarter of a minute. The list's length is the process's word. */
#define MAX_WEIGHT_NS 0x1p54
/* Of one stack. 100,000 idle connections would overflow a sum of nanoseconds in two days. */
#define MAX_IDLE_GOROUTINES 1000.0

enum {
	MAX_PARKED_IDS = MAX_PARKED_FRAMES + 2 /* with a mark at either end */
};

struct learning {
	struct user_names *names;
	struct code_region region;
	struct parked_head head;
	uint32_t labels;
	struct own_labels *own_labels;
	const struct otel_context *context;
	int64_t now_ns;
};

static bool find_text(struct unwinding *unwinding, struct process *process, uint64_t address,
		      int64_t now_ns, struct code_region *ret)
{
	struct mapping mapping;
	struct wait_list *awaited;
	return address_space_find(&process->space, address, now_ns, &mapping) >= 0 &&
	       !mapping.lacks_file &&
	       files_find_code(unwinding->files, &mapping, &process->lineage, address, now_ns, ret,
			       &awaited) == REGION_FOUND &&
	       go_goroutine_list(ret->table);
}

static int add_labels(const struct learning *learning, struct reader pairs, const char *kind)
{
	struct live_table *live = learning->names->live;
	struct profile *profile = live->profile;
	char text[32];
	snprintf(text, sizeof(text), "wait=%s", kind);
	struct profile_labels labels = profile->labels.items[learning->labels];
	labels.tid = labels.thread = 0;
	int id = profile_add_labels_with(profile, labels, text);

	struct label_set own;
	own.n = 0;
	otel_put_resource(learning->context, &own);
	label_set_put_pairs(&own, pairs);
	return id < 0 ? id : own_labels_add(learning->own_labels, live, id, &own, learning->now_ns);
}

static int add_runnable_mark(struct profile *profile)
{
	int name = profile_add_string(profile, RUNNABLE_NAME);
	return name < 0 ? name
			: profile_add_frame(profile, &(struct profile_frame){ .name = name });
}

static int name_stack(const struct learning *learning, const struct parked_frames *frames,
		      enum parked_state state, struct reader pairs, struct parked_sum *ret)
{
	struct live_table *live = learning->names->live;
	struct profile *profile = live->profile;
	int ids[MAX_PARKED_IDS];
	size_t n = 0, first = state == PARKED_RUNNABLE;
	if (first)
		ids[n++] = add_runnable_mark(profile);
	for (size_t i = 0; i < frames->n; i++) {
		struct unwound_frame frame = { .address = frames->addresses[i],
					       .owner = learning->region.owner,
					       .step = i + 1 < frames->n ? STEP_RUNTIME : STEP_NONE,
					       .has_table = true };
		ids[n++] = user_names_add_frame(learning->names, &frame, NULL);
	}
	if (frames->stop != UNWIND_COMPLETE)
		ids[n++] = profile_add_truncation(profile, unwind_stop_name(frames->stop));

	const char *names[MAX_PARKED_IDS];
	for (size_t i = 0; i < n; i++) {
		if (ids[i] < 0)
			return ids[i];
		names[i] = profile_string(profile, profile->frames.items[ids[i]].name);
	}
	const char *kind = goroutine_wait_kind(names + first, frames->n, state);
	int labels = add_labels(learning, pairs, kind);
	int stack = live_add_stack(live, 0, (const uint32_t *)ids, n);
	ret->where = (struct stack_and_labels){ stack, labels };
	ret->is_idle = strcmp(kind, "idle") == 0;
	return MIN(MIN(stack, labels), 0);
}

/* Stacks that the reader told apart by a stale word are one here. */
static int add_sum(struct parked *parked, struct parked_sum added)
{
	ARRAY_FOR_EACH(sum, &parked->sums)
		if (sum->where.stack == added.where.stack &&
		    sum->where.labels == added.where.labels) {
			sum->n_goroutines += added.n_goroutines;
			return 0;
		}
	return ARRAY_PUSH(&parked->sums, added);
}

static int learn_stacks(struct parked *parked, const struct learning *learning, struct reader reply)
{
	const struct parked_head *head = &learning->head;
	for (uint32_t n_left = head->n_chosen; reader_left(&reply);) {
		struct parked_stack stack;
		struct parked_frames frames;
		if (!go_parked_walk(&reply, learning->region.table,
				    head->text_start - learning->region.bias, &stack, &frames) ||
		    stack.count > n_left)
			return -EBADMSG;
		n_left -= stack.count;
		struct reader pairs =
			reader_over(reader_bytes(&reply, stack.labels_size), stack.labels_size);
		if (reply.failed)
			return -EBADMSG;
		struct parked_sum sum = { .n_goroutines = (double)stack.count * head->n_goroutines /
							  head->n_chosen };
		int err = name_stack(learning, &frames, stack.state, pairs, &sum)
				  ?: add_sum(parked, sum);
		if (err < 0)
			return err;
	}
	return 0;
}

int parked_learn(struct parked *parked, struct reader reply, struct unwinding *unwinding,
		 struct process *process, uint32_t labels, int64_t now_ns)
{
	struct learning learning = { .names = &unwinding->user_names,
				     .labels = labels,
				     .own_labels = &unwinding->own_labels,
				     .context = otel_context_of(process),
				     .now_ns = now_ns };
	struct parked_head *head = &learning.head;
	const void *bytes = reader_bytes(&reply, sizeof(*head));
	if (!bytes)
		return -EBADMSG;
	memcpy(head, bytes, sizeof(*head));
	if (head->n_goroutines > MAX_GOROUTINES ||
	    head->n_chosen != MIN(head->n_goroutines, MAX_CHOSEN_GOROUTINES))
		return -EBADMSG;
	parked->n_chosen = head->n_chosen;
	if (!find_text(unwinding, process, head->text_start, now_ns, &learning.region))
		return -EAGAIN;
	int err = learn_stacks(parked, &learning, reply);
	if (err < 0)
		parked_clear(parked);
	return err;
}

void parked_clear(struct parked *parked)
{
	ARRAY_FOR_EACH(sum, &parked->sums)
		sum->n_goroutines = 0;
	parked->n_chosen = 0;
}

static void add_sample(const struct parked *parked, struct parked_sum *sum, struct live_table *live)
{
	struct profile_sample sample = { .time_ns = sum->time_ns,
					 .weight = (uint64_t)MIN(sum->held_ns, MAX_WEIGHT_NS),
					 .count = 1,
					 .stack = sum->where.stack,
					 .labels = sum->where.labels,
					 .cpu = CPU_UNKNOWN };
	if (sample.weight)
		live_add_sample(live,
				profile_add_event(live->profile, EVENT_OFF_CPU, UNIT_WAIT_NS,
						  parked->period_ns),
				sample);
	sum->held_ns = 0;
}

/* The part of the idle goroutines of @stack that counts, whatever their labels. */
static double idle_share(const struct parked *parked, uint32_t stack)
{
	double n = 0;
	ARRAY_FOR_EACH(sum, &parked->sums)
		n += sum->is_idle && sum->where.stack == stack ? sum->n_goroutines : 0;
	return MIN(MAX_IDLE_GOROUTINES / n, 1);
}

void parked_count(struct parked *parked, struct live_table *live, int64_t start_ns, int64_t end_ns)
{
	int64_t length_ns = end_ns - start_ns;
	ARRAY_FOR_EACH(sum, &parked->sums) {
		if (sum->n_goroutines == 0)
			continue;
		double n = sum->n_goroutines *
			   (sum->is_idle ? idle_share(parked, sum->where.stack) : 1);
		sum->held_ns += n * (double)length_ns;
		sum->time_ns = start_ns + length_ns / 2;
		if (!sum->is_idle)
			add_sample(parked, sum, live);
	}
}

void parked_flush(struct parked *parked, struct live_table *live)
{
	size_t n = 0;
	ARRAY_FOR_EACH(sum, &parked->sums) {
		add_sample(parked, sum, live);
		if (sum->n_goroutines > 0)
			parked->sums.items[n++] = *sum;
	}
	parked->sums.n = n;
}
