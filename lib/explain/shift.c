#include "explain/shift.h"

#include <math.h>

#include "base/array.h"

#define STANDARD_ERRORS 3
#define LIKENESS 0.4	 /* the part of a rise that makes another stretch its like */
#define LULL_HEIGHT 0.25 /* of a rise */
#define LONGEST_CALM 1.5 /* before recurring work, over the longest gap within it */

enum {
	N_LENGTH_CLASSES = 16,
	MANY_LIKES = 3,
	LULL_STEPS = 2, /* one step may just have missed its reading */
};

struct sums {
	double rates, squares; /* of all steps before this one */
};

struct candidate {
	struct shift shift;
	double score;
};

static double mean(const struct sums *sums, size_t start, size_t end)
{
	return (sums[end].rates - sums[start].rates) / (double)(end - start);
}

static double scatter(const struct sums *sums, size_t start, size_t end)
{
	double middle = mean(sums, start, end);
	return fmax(sums[end].squares - sums[start].squares -
			    middle * middle * (double)(end - start),
		    0);
}

static bool is_large(const struct shift *shift, const struct shift_rules *rules)
{
	double rise = shift_rise(shift);
	return rise >= rules->min_rise && shift->during >= shift->before * rules->min_ratio &&
	       rise * (double)(shift->end - shift->start) >= rules->min_amount;
}

static bool is_beyond_scatter(const struct sums *sums, const struct candidate *candidate)
{
	const struct shift *shift = &candidate->shift;
	double variance =
		(scatter(sums, 0, shift->start) + scatter(sums, shift->start, shift->end)) /
		(double)MAX(shift->end - 2, 1);
	return candidate->score >= STANDARD_ERRORS * sqrt(variance);
}

/* A brief periodic burst must not hide a long, low rise, so each class of length has its best. */
static void choose_candidates(const struct sums *sums, size_t n, const struct shift_rules *rules,
			      struct candidate best[N_LENGTH_CLASSES])
{
	for (size_t start = rules->min_baseline; start < n; start++) {
		double before = mean(sums, 0, start), lull = INFINITY;
		for (size_t end = start + 1; end <= n; end++) {
			struct shift shift = { start, end, before, mean(sums, start, end) };
			if (end - start >= LULL_STEPS)
				lull = fmin(lull, mean(sums, end - LULL_STEPS, end));
			/* With a lull in it, it is two runs of a job and not one long rise. */
			if (end <= rules->first_step || !is_large(&shift, rules) ||
			    lull < before + LULL_HEIGHT * shift_rise(&shift))
				continue;
			size_t length = end - start;
			double score =
				shift_rise(&shift) * sqrt((double)(length * start) / (double)end);
			size_t class = MIN(63 - __builtin_clzll(length), N_LENGTH_CLASSES - 1);
			if (score > best[class].score)
				best[class] = (struct candidate){ shift, score };
		}
	}
}

/* The stretches that are like a shift, itself among them. */
struct likes {
	size_t n;
	size_t first, last; /* their starts */
	size_t longest_gap;
};

static void add_like(struct likes *likes, size_t start)
{
	if (likes->n++)
		likes->longest_gap = MAX(likes->longest_gap, start - likes->last);
	else
		likes->first = start;
	likes->last = start;
}

static void add_likes_within(struct likes *likes, const struct sums *sums, size_t from, size_t to,
			     size_t length, double level)
{
	for (size_t start = from; start + length <= to; start++)
		if (mean(sums, start, start + length) >= level)
			add_like(likes, start);
}

static bool is_recurring(const struct sums *sums, size_t n, const struct shift *shift,
			 const struct shift_rules *rules)
{
	double level = shift->before + LIKENESS * shift_rise(shift);
	size_t length = shift->end - shift->start;
	/* A short baseline is judged by its halves, since its mean alone may be chance. */
	size_t earlier_length = MIN(length, (shift->start + 1) / 2);
	struct likes likes = { 0 };
	add_likes_within(&likes, sums, 0, shift->start, earlier_length, level);
	if (likes.n && likes.last - likes.first >= MANY_LIKES * earlier_length &&
	    likes.n >= MANY_LIKES && likes.first < rules->first_step)
		return true;
	add_like(&likes, shift->start);
	add_likes_within(&likes, sums, shift->end, n, length, level);
	return likes.n > 1 && likes.longest_gap <= rules->max_period &&
	       (double)likes.first <= LONGEST_CALM * (double)likes.longest_gap;
}

/* A queue builds up, so the steps that led there, each far above all before it, belong to it too.
 */
static struct shift add_ramp(const double *rates, const struct sums *sums, struct shift shift,
			     const struct shift_rules *rules)
{
	for (; shift.start > rules->min_baseline; shift.start--) {
		double highest = 0;
		for (size_t i = 0; i < shift.start - 1; i++)
			highest = fmax(highest, rates[i]);
		if (rates[shift.start - 1] < highest + rules->min_rise)
			break;
	}
	shift.before = mean(sums, 0, shift.start);
	return shift;
}

static int compare_scores(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	return COMPARE(b->score, a->score);
}

int find_shift(const double *rates, size_t n, const struct shift_rules *rules, struct shift *ret)
{
	double highest = 0;
	for (size_t i = rules->first_step; i < n; i++)
		highest = fmax(highest, rates[i]);
	if (highest < rules->min_rise)
		return SHIFT_NONE;

	CLEANUP(free) struct sums *sums = calloc(n + 1, sizeof(*sums));
	if (!sums)
		return -ENOMEM;
	for (size_t i = 0; i < n; i++)
		sums[i + 1] = (struct sums){ sums[i].rates + rates[i],
					     sums[i].squares + rates[i] * rates[i] };
	struct candidate best[N_LENGTH_CLASSES] = { 0 };
	choose_candidates(sums, n, rules, best);
	qsort(best, N_LENGTH_CLASSES, sizeof(*best), compare_scores);

	enum shift_verdict verdict = SHIFT_NONE;
	for (size_t i = 0; i < N_LENGTH_CLASSES && best[i].score > 0; i++) {
		if (!is_beyond_scatter(sums, &best[i]))
			continue;
		if (!is_recurring(sums, n, &best[i].shift, rules)) {
			*ret = add_ramp(rates, sums, best[i].shift, rules);
			return SHIFT_UNUSUAL;
		}
		if (verdict == SHIFT_NONE)
			*ret = best[i].shift;
		verdict = SHIFT_RECURRING;
	}
	return verdict;
}
