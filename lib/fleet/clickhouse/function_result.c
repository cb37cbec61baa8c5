#include "fleet/clickhouse/function_result.h"

#include "fleet/clickhouse/function_rows.h"

void function_result_release_cleanup(struct function_result *result)
{
	result_release_cleanup(&result->named);
	ARRAY_RELEASE(&result->sums);
	ARRAY_RELEASE(&result->corrections);
}

int function_result_init(struct function_result *result, const struct fleet_question *question)
{
	result->named.question = question;
	result->named.profile = profile_new();
	return result->named.profile ? 0 : -ENOMEM;
}

static struct amount read_amount(struct reader *rows, uint64_t times)
{
	uint64_t count = reader_uint(rows, 8);
	return (struct amount){ count * times, reader_uint(rows, 8) * times };
}

static bool is_of_frame(enum row_kind kind)
{
	return kind == ROW_FRAME || kind == ROW_UNSEEN;
}

static int add_sum(struct function_result *result, enum row_kind kind, uint64_t id, uint64_t unit,
		   struct flat_cost cost)
{
	if (kind >= N_ROW_KINDS || unit >= N_EVENT_UNITS || unit == UNIT_HELD_BYTES)
		return -EBADMSG;
	result->unit = unit;
	int place = place_of(is_of_frame(kind) ? &result->named.frames : &result->named.stacks, id);
	return place < 0 ? place
			 : ARRAY_PUSH(&result->sums, (struct function_sum){ cost, place, kind });
}

int function_result_read_sums(struct function_result *result, struct reader rows)
{
	int err = 0;
	while (err == 0 && reader_left(&rows)) {
		enum row_kind kind = reader_uint(&rows, 1);
		uint64_t id = reader_uint(&rows, 8), unit = reader_uint(&rows, 1);
		uint32_t start_s = reader_uint(&rows, 4);
		struct flat_cost cost = { .self = read_amount(&rows, 1) };
		cost.callees = read_amount(&rows, 1);
		if (rows.failed)
			return -EBADMSG;
		err = kind == ROW_WINDOW
			      ? ARRAY_PUSH(&result->corrections,
					   (struct correction){ id, cost.self.count, start_s })
			      : add_sum(result, kind, id, unit, cost);
	}
	return err;
}

int function_result_read_stacks(struct function_result *result, struct reader rows, uint64_t times)
{
	int err = 0;
	while (err == 0 && reader_left(&rows)) {
		uint64_t id = reader_uint(&rows, 8), unit = reader_uint(&rows, 1);
		struct flat_cost cost = { .self = read_amount(&rows, times) };
		err = rows.failed ? -EBADMSG : add_sum(result, ROW_STACK, id, unit, cost);
	}
	return err;
}

static int stack_of(struct result *named, const struct function_sum *sum)
{
	if (is_of_frame(sum->kind))
		return profile_add_node(named->profile, 0, named->frames.local.items[sum->place]);
	int stack = (int)named->stacks.local.items[sum->place];
	return sum->place && !stack ? -ERANGE : stack;
}

static int gather(struct function_result *result, struct flat_sums *sums)
{
	static const uint8_t kinds[N_ROW_KINDS] = {
		[ROW_FRAME] = FLAT_FUNCTION, [ROW_NAMESAKES] = FLAT_FUNCTION,
		[ROW_STACK] = FLAT_STACK,    [ROW_HIDDEN] = FLAT_HIDDEN,
		[ROW_UNSEEN] = FLAT_UNSEEN,
	};
	struct result *named = &result->named;
	int event = profile_add_event(named->profile, named->question->selector->event,
				      result->unit, 0);
	int err = event;
	for (size_t i = 0; err >= 0 && i < result->sums.n; i++) {
		const struct function_sum *sum = &result->sums.items[i];
		int stack = stack_of(named, sum);
		struct flat_key key = { .stack = stack, .event = event, .kind = kinds[sum->kind] };
		err = stack < 0 ? stack : flat_sums_add(sums, key, &sum->cost);
	}
	return MIN(err, 0);
}

int function_result_finish(struct function_result *result, struct result *windows,
			   struct fleet_answer *ret)
{
	struct profile *profile = result->named.profile;
	CLEANUP(flat_sums_release) struct flat_sums sums = { 0 };
	CLEANUP(flat_rest_release) struct flat_rest rest = { 0 };
	CLEANUP(profile_free) struct profile *times = NULL;
	profile->start_ns = windows->extent.start_ns;
	int err = gather(result, &sums)
			  ?: flatten_stacks(profile, &sums, windows->question->flat_view);
	err = err ?: add_flat_samples(profile, &sums, &rest) ?: result_finish(windows, &times);
	if (!times)
		return err;

	profile->spans = times->spans;
	memset(&times->spans, 0, sizeof(times->spans));
	profile->start_ns = times->start_ns;
	profile->end_ns = times->end_ns;
	profile->losses = times->losses;
	ret->profile = TAKE(result->named.profile);
	ret->flat = rest;
	rest = (struct flat_rest){ 0 };
	return 0;
}
