#include "profctl/print/chart.h"

#include <math.h>

#include "base/time/timespec.h"
#include "format/text/units.h"
#include "profctl/print/rows.h"

#define OTHER_MARK '.'

enum {
	RATE_WIDTH = 8,
	REMARK_WIDTH = 18,
	MIN_BAR_WIDTH = 10,
	MAX_BAR_WIDTH = 60,
};

struct chart {
	const struct timeline *timeline;
	int64_t step_ns;
	enum event_unit unit;
	bool is_cpu;
	const char *time_format;
	bool has_zones; /* the clocks changed within the range */
	double columns_per_rate;
	long bar_width;
};

static struct time_text step_time(const struct chart *chart, int64_t time_ns)
{
	struct time_text time = time_text(time_ns, chart->time_format);
	size_t length = strlen(time.text);
	if (chart->step_ns % NS_PER_S)
		length += snprintf(time.text + length, sizeof(time.text) - length, ".%03d",
				   (int)(time_ns % NS_PER_S / NS_PER_MS));
	if (chart->has_zones)
		snprintf(time.text + length, sizeof(time.text) - length, " %.5s",
			 time_text(time_ns, "%z").text);
	return time;
}

static void choose_time_format(struct chart *chart)
{
	const struct step *first = chart->timeline->steps.items;
	bool has_days = false, has_seconds = false;
	ARRAY_FOR_EACH(step, &chart->timeline->steps) {
		has_seconds |= step->start_ns % NS_PER_MINUTE != 0;
		has_days |= strcmp(time_text(first->start_ns, "%F").text,
				   time_text(step->start_ns, "%F").text) != 0;
		chart->has_zones |= strcmp(time_text(first->start_ns, "%z").text,
					   time_text(step->start_ns, "%z").text) != 0;
	}
	if (has_seconds || chart->step_ns % NS_PER_MINUTE)
		chart->time_format = has_days ? "%F %T" : "%T";
	else
		chart->time_format = has_days ? "%F %R" : "%R";
}

/* A sliver of a step may hold one sample and a wild rate, so it sets the scale only if alone. */
static double highest_rate(const struct chart *chart)
{
	int64_t longest_ns = 0;
	ARRAY_FOR_EACH(step, &chart->timeline->steps)
		longest_ns = MAX(longest_ns, step->weight ? step->covered_ns : 0);
	double highest = 0;
	ARRAY_FOR_EACH(step, &chart->timeline->steps)
		if (step->covered_ns >= longest_ns / 100)
			highest =
				fmax(highest, rate_of(step->weight, step->covered_ns, chart->unit));
	return highest;
}

static void print_bar(const struct chart *chart, const struct step *step, double rate)
{
	long length = lround(fmin(fmax(rate * chart->columns_per_rate, 1), chart->bar_width));
	size_t n_series = chart->timeline->series.n;
	const uint64_t *weights = step_weights(chart->timeline, step);
	long drawn = 0;
	uint64_t sum = 0;
	fputs("  ", stdout);
	for (size_t i = 0; i < n_series; i++)
		for (sum += weights[i]; drawn < lround(length * share_of(sum, step->weight));
		     drawn++)
			putchar('A' + (int)i);
	for (; drawn < length; drawn++)
		putchar(n_series ? OTHER_MARK : '#');
}

static void print_step(const struct chart *chart, const struct step *step)
{
	double rate = rate_of(step->weight, step->covered_ns, chart->unit);
	printf("%s %*s", step_time(chart, step->start_ns).text, RATE_WIDTH,
	       rate_text(rate, chart->unit).text);
	if (step->weight)
		print_bar(chart, step, rate);
	if (step->covered_ns < chart->step_ns - chart->step_ns / 20)
		printf("  (sampled %s)", duration_text(step->covered_ns).text);
	if (step->lost)
		printf("  (%s lost)", count_text(step->lost).text);
	putchar('\n');
}

static bool is_gap(const struct step *step)
{
	return !step->covered_ns && !step->samples;
}

static void print_steps(const struct chart *chart)
{
	const struct step *end = chart->timeline->steps.items + chart->timeline->steps.n;
	for (const struct step *step = chart->timeline->steps.items; step < end; step++) {
		if (!is_gap(step)) {
			print_step(chart, step);
			continue;
		}
		int64_t start_ns = step->start_ns;
		bool is_first = step == chart->timeline->steps.items;
		while (step + 1 < end && is_gap(step + 1))
			step++;
		printf("%s %*s  (%s off for %s%s)\n", step_time(chart, start_ns).text, RATE_WIDTH,
		       "-", chart->is_cpu ? "profd was" : "profd or this event was",
		       duration_text(step->end_ns - start_ns).text,
		       chart->timeline->has_damage ? ", or that time is damaged"
		       : is_first		   ? ", or that time is not kept"
						   : "");
	}
}

static void print_legend(const struct timeline *timeline, const struct sample_groups *groups,
			 const struct profile *profile)
{
	/* Not the summary's weight, which of a level is only the last. */
	uint64_t whole = 0;
	ARRAY_FOR_EACH(step, &timeline->steps)
		whole += step->weight;
	uint64_t rest = whole;
	putchar('\n');
	for (size_t i = 0; i < timeline->series.n; i++) {
		const struct series *series = &timeline->series.items[i];
		json_auto_t *labels = group_labels_json(groups, series->group);
		printf("%c %6s", 'A' + (int)i, percent_text(share_of(series->weight, whole)).text);
		shorten_labels(labels, profile);
		print_labels(labels);
		rest -= series->weight;
	}
	if (rest)
		printf("%c %6s  the rest\n", OTHER_MARK, percent_text(share_of(rest, whole)).text);
}

static const char *rate_heading(enum event_unit unit, const char *event)
{
	/* A stall is a part of the time, however many threads it holds up. */
	if (unit == UNIT_WAIT_NS)
		return measure_find(event) ? "S/S" : "THREADS";
	return unit == UNIT_CPU_NS ? "CORES" : unit == UNIT_HELD_BYTES ? "HELD" : "RATE";
}

void print_chart(const struct timeline *timeline, int64_t step_ns,
		 const struct sample_groups *groups, const struct answer *answer)
{
	const char *event = answer->event;
	struct chart chart = { .timeline = timeline,
			       .step_ns = step_ns,
			       .is_cpu = strcmp(event, EVENT_CPU) == 0,
			       .unit = answer->summary.unit };
	choose_time_format(&chart);
	int time_width = (int)strlen(step_time(&chart, timeline->steps.items->start_ns).text);
	long spare = (long)MIN(terminal_width(), 100) - time_width - RATE_WIDTH - REMARK_WIDTH - 3;
	chart.bar_width = MIN(MAX(spare, MIN_BAR_WIDTH), MAX_BAR_WIDTH);
	double highest = highest_rate(&chart);
	chart.columns_per_rate = highest > 0 ? chart.bar_width / highest : 0;

	fputc('\n', stderr);
	printf("%-*s %*s  (a row is %s)\n", time_width, "TIME", RATE_WIDTH,
	       rate_heading(chart.unit, event), duration_text(step_ns).text);
	print_steps(&chart);
	if (timeline->series.n)
		print_legend(timeline, groups, answer->profile);
}
