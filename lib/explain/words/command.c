#include "explain/words/command.h"

#include "base/text/shell.h"
#include "base/time/timespec.h"
#include "explain/words/subject_title.h"
#include "rpc/protocol.h"

#define MIN_CHART_STEP_NS (10 * NS_PER_S)
#define CHART_MARGIN_STEPS 9

/* A unit's name is anyone's choice, and the line is meant to be pasted by root. */
static void write_option(FILE *out, const char *option, const char *value)
{
	fprintf(out, " %s ", option);
	write_shell_word(out, value);
}

static void write_range(FILE *out, const char *since, const char *until, struct time_range range)
{
	write_option(out, since, time_text(range.start_ns, TIME_FULL).text);
	write_option(out, until, time_text(roundup(range.end_ns, NS_PER_S), TIME_FULL).text);
}

void write_command(FILE *out, const struct explanation *explanation, const struct finding *finding)
{
	const struct symptom *symptom = finding->symptom;
	const struct signal *signal = &signals[symptom->signal];
	const struct backend *backend = explanation->backend;
	bool shows_stacks = finding->culprit.function && finding->kind != FINDING_THROTTLED;
	bool is_spawning = finding->kind == FINDING_SPAWNING;
	bool is_chart =
		!shows_stacks && !is_spawning && strcmp(signal->stacks ?: "", signal->event) != 0;
	/* A ranking would show its callees, or a dozen callers with the same total. */
	bool is_peek = shows_stacks && !finding->culprit.is_leaf;
	bool is_diff = !is_chart && !is_peek && finding->is_compared;
	const char *event = shows_stacks ? signal->stacks : signal->event;

	fputs("profctl", out);
	/* A function's name is anyone's choice too, and must not pass for an option. */
	bool is_name_last = is_peek && *finding->culprit.function == '-';
	if (is_name_last)
		fputs(" peek", out);
	else if (is_peek)
		write_option(out, "peek", finding->culprit.function);
	else
		fputs(is_chart ? " timeline" : is_diff ? " diff" : " top", out);
	if (backend->path)
		write_option(out, "-i", backend->path);
	else if (strcmp(backend->socket_path, RPC_DEFAULT_SOCKET) != 0)
		write_option(out, "--socket", backend->socket_path);
	const char *name = subject_name(explanation->totals, symptom->subject);
	struct subject_title title = subject_title(explanation->totals, symptom->subject);
	/* By its id, since an earlier one may have had the name. */
	if (*title.id)
		write_option(out, "--container", title.id);
	else if (*name)
		write_option(out, symptom->subject.unit ? "-u" : "--cgroup", name);
	if (strcmp(event, EVENT_CPU) != 0)
		write_option(out, "-e", event);
	if (signal->wait)
		fprintf(out, " --label " WAIT_KEY "=%s", signal->wait);
	if (is_spawning)
		fputs(" --by parent,program", out);

	struct time_range range = finding->ranges[SIDE_MAIN];
	int64_t step_ns = MAX(symptom->survey->step_ns, MIN_CHART_STEP_NS);
	if (is_chart)
		range = (struct time_range){ MAX(range.start_ns - CHART_MARGIN_STEPS * step_ns, 0),
					     MIN(range.end_ns + CHART_MARGIN_STEPS * step_ns,
						 explanation->range.end_ns) };
	write_range(out, "-S", "-U", range);
	if (is_diff)
		write_range(out, "--base-since", "--base-until", finding->ranges[SIDE_BASE]);
	if (is_chart)
		fprintf(out, " --step %llds", step_ns / NS_PER_S);
	if (is_name_last)
		write_option(out, "--", finding->culprit.function);
}
