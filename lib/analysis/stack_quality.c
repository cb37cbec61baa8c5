#include "analysis/stack_quality.h"

#include "analysis/frames.h"
#include "analysis/summary.h"

static int count_reason(struct stack_quality *quality, const char *raw, uint64_t count)
{
	CLEANUP(free) char *reason = text_clean(*raw ? raw : "unknown", TEXT_UNICODE);
	if (!quality->by_reason)
		quality->by_reason = json_object();
	count += json_integer_value(json_object_get(quality->by_reason, reason));
	return json_object_set_new(quality->by_reason, reason, json_integer(count));
}

static int count_sample(struct stack_quality *quality, const struct profile *profile,
			const struct profile_sample *sample)
{
	quality->samples += sample->count;
	uint32_t gaps_seen = 1 << GAP_NONE;
	for (uint32_t id = sample->stack; id; id = profile->nodes.items[id].parent) {
		const struct profile_frame *frame = stack_leaf(profile, id);
		if (frame->kind == FRAME_TRUNCATED) {
			quality->truncated += sample->count;
			return count_reason(quality, profile_string(profile, frame->source),
					    sample->count);
		}
		if (id == sample->stack && frame->flags & FRAME_UNNAMED)
			quality->unnamed += sample->count;
		quality->frames += sample->count;
		quality->by_method[frame->method] += sample->count;
		unsigned gap = MIN(frame_gap(frame), N_FRAME_GAPS);
		quality->by_gap[gap] += gaps_seen >> gap & 1 ? 0 : sample->count;
		gaps_seen |= 1U << gap;
	}
	return 0;
}

static int compare_qualities(const void *left, const void *right)
{
	const struct stack_quality *a = left, *b = right;
	return descending(a->samples, b->samples) ?: descending(b->group, a->group);
}

int measure_stacks(const struct profile *profile, const struct sample_groups *groups,
		   stack_qualities *ret)
{
	for (uint32_t group = 0; group < groups->values.n; group++)
		if (ARRAY_PUSH(ret, (struct stack_quality){ .group = group }) < 0)
			return -ENOMEM;
	if (!ret->n)
		return 0;
	for (size_t i = 0; i < profile->samples.n; i++)
		if (count_sample(&ret->items[groups->of_sample[i]], profile,
				 &profile->samples.items[i]) < 0)
			return -ENOMEM;
	ARRAY_SORT(ret, compare_qualities);
	return 0;
}

void stack_qualities_release_cleanup(stack_qualities *qualities)
{
	ARRAY_FOR_EACH(quality, qualities)
		json_decref(quality->by_reason);
	ARRAY_RELEASE(qualities);
}
