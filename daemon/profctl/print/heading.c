#include "profctl/print/heading.h"

#include "base/text/escape.h"
#include "base/time/timespec.h"
#include "format/text/units.h"
#include "profctl/cli/message.h"

/* Less than this moves no row far enough to be worth a line. */
#define MIN_HIDDEN_SHARE 0.01

static const struct {
	enum profile_loss loss;
	const char *name;
	const char *sentence;
} losses[] = {
	{ PROFILE_WIDENED, "widened",
	  "The range was widened to whole windows of rolled-up history." },
	{ PROFILE_NO_ADDRESSES, "no-addresses",
	  "Detail is reduced: some samples have no addresses, and so no inlined functions." },
	{ PROFILE_NO_THREADS, "no-threads",
	  "Detail is reduced: some samples have no thread and no CPU number." },
	{ PROFILE_FOLDED_STACKS, "folded-stacks",
	  "Detail is reduced: in part of the range, rare stacks are counted in their callers, with [folded] for the frames that were cut." },
	{ PROFILE_POOLED_PROCESSES, "pooled-processes",
	  "Detail is reduced: in part of the range, light processes of one name are summed, with no pid." },
	{ PROFILE_SPREAD_TIMES, "spread-times",
	  "Detail is reduced: some samples are spread evenly over their rolled-up window." },
	{ PROFILE_FOLDED_LABELS, "folded-labels",
	  "Detail is reduced: in part of the range, rare values of free-form labels are summed as [other]." },
	{ PROFILE_COARSE_TIMES, "coarse-times",
	  "Detail is reduced: the answer is large, so its times are rounded; a shorter range has finer ones." },
	{ PROFILE_DAMAGED, "damaged",
	  "Some stored data is damaged. It is left out, and its time counts as not sampled." },
	{ PROFILE_ISOLATED_CPUS, "isolated-cpus",
	  "Isolated CPUs were not sampled; the setting isolated-cpus takes them in." },
};

static const char *const emptiness_names[] = { NULL, "off", "lost", "idle", "no-match" };

static void write_range(FILE *out, const struct answer *answer)
{
	const struct profile *profile = answer->profile;
	int64_t length_ns = profile->end_ns - profile->start_ns;
	int64_t covered_ns = answer->summary.covered_ns;
	fprintf(out, "%s (%s", range_text(profile->start_ns, profile->end_ns).text,
		duration_text(length_ns).text);
	if (covered_ns && length_ns - covered_ns > length_ns / 100)
		fprintf(out, ", of which profd sampled %s%s", duration_text(covered_ns).text,
			strcmp(answer->event, EVENT_CPU) == 0 ? "" : " for this event");
	fputc(')', out);
	if (answer->n_hosts)
		fprintf(out, " on %s host%s", count_text(answer->n_hosts).text,
			answer->n_hosts == 1 ? "" : "s");
	fputc('\n', out);
}

/* It has no stacks, and the samples that were lost are not its own. */
static void write_measure(FILE *out, const struct answer *answer)
{
	const struct summary *summary = &answer->summary;
	fprintf(out, "%s of %s", weight_text(summary->weight, summary->unit).text, answer->event);
	if (has_cores(summary))
		fprintf(out, " (%s cores)",
			rate_text(rate_of(summary->weight, summary->covered_ns, UNIT_CPU_NS),
				  UNIT_CPU_NS)
				.text);
	if (summary->unit == UNIT_HELD_BYTES)
		fputs(" at the last reading", out);
	if (answer->is_of_machine)
		fputs(", for all that profd watches\n", out);
	else
		fprintf(out, ", summed over cgroups%s\n",
			answer->measure->is_stall ? ", whose stalls may overlap" : "");
}

/* Where cuts may be hidden, finding none proves nothing. */
static bool tells_truncated(const struct answer *answer)
{
	return answer->has_stack_shares &&
	       (answer->truncated_share > 0 || !answer->backend->input.hides_cuts);
}

static void write_totals(FILE *out, const struct answer *answer)
{
	const struct summary *summary = &answer->summary;
	if (answer->measure) {
		write_measure(out, answer);
		return;
	}
	if (summary->count == 0) {
		fprintf(out, "No samples; %s lost\n",
			percent_text(summary_lost_share(summary)).text);
		return;
	}
	fprintf(out, "%s of ", weight_text(summary->weight, summary->unit).text);
	text_write(out, strcmp(answer->event, EVENT_CPU) == 0 ? "CPU time" : answer->event,
		   TEXT_LINE);
	if (has_cores(summary))
		fprintf(out, " (%s cores)",
			rate_text(rate_of(summary->weight, summary->covered_ns, UNIT_CPU_NS),
				  UNIT_CPU_NS)
				.text);
	fprintf(out, " in %s sample%s; %s lost", count_text(summary->count).text,
		summary->count == 1 ? "" : "s", percent_text(summary_lost_share(summary)).text);
	if (tells_truncated(answer))
		fprintf(out, ", %s truncated", percent_text(answer->truncated_share).text);
	if (answer->has_stack_shares)
		fprintf(out, ", %s unnamed\n", percent_text(answer->unnamed_share).text);
	else
		fputs("; stacks were not read\n", out);
}

/* A recording's export has every event, and each gets a line. */
static void write_each_total(FILE *out, const struct answer *answer, const char *prefix)
{
	const struct profile *profile = answer->profile;
	size_t n_lines = 0;
	for (size_t id = 1; answer->has_all_events && id < profile->events.n; id++) {
		uint32_t name = profile->events.items[id].name;
		struct answer part = *answer;
		if (!is_first_of_its_name(profile, id) ||
		    measure_find(profile_string(profile, name)) ||
		    summarize_event(profile, name, &part.summary) < 0 || !part.summary.count)
			continue;
		part.event = profile_string(profile, name);
		part.truncated_share = share_of(part.summary.truncated, part.summary.count);
		part.unnamed_share = share_of(part.summary.unnamed, part.summary.count);
		fputs(prefix, out);
		write_totals(out, &part);
		n_lines++;
	}
	if (!n_lines) {
		fputs(prefix, out);
		write_totals(out, answer);
	}
}

static double hidden_share(const struct answer *answer)
{
	return share_of(answer->hidden.n_samples, answer->summary.count);
}

void write_caption(FILE *out, const struct answer *answer, const char *prefix)
{
	if (answer->profile->end_ns > answer->profile->start_ns) {
		fputs(prefix, out);
		write_range(out, answer);
	}
	if (answer->summary.covered_ns || answer->summary.count)
		write_each_total(out, answer, prefix);
	if (answer->idle_ns)
		fprintf(out,
			"%s%s in idle threads is left out; --label wait=idle or --by wait shows it.\n",
			prefix, weight_text(answer->idle_ns, UNIT_WAIT_NS).text);
	if (answer->is_coarse)
		fprintf(out,
			"%sWaits are coarse: they come from a look about once a second; event = off-cpu traces each.\n",
			prefix);
	if (hidden_share(answer) >= MIN_HIDDEN_SHARE)
		fprintf(out,
			"%s%s of the samples end in a runtime's own frames, which --frames all shows.\n",
			prefix, percent_text(hidden_share(answer)).text);
	for (size_t i = 0; i < ARRAY_SIZE(losses); i++)
		if (answer->profile->losses & losses[i].loss)
			fprintf(out, "%s%s\n", prefix, losses[i].sentence);
	ARRAY_FOR_EACH(note, &answer->backend->input.notes.lines)
		fprintf(out, "%s%s\n", prefix, *note);
	if (answer->backend->own_only)
		fprintf(out,
			"%sOnly your own processes are shown; for all, use sudo or join the group profd.\n",
			prefix);
}

void write_heading(FILE *out, const struct answer *answer, const char *prefix)
{
	write_caption(out, answer, prefix);
	struct notes notes = { 0 };
	explain_emptiness(answer, &notes);
	write_notes(out, &notes);
}

int ask_or_fail(FILE *out, const struct question *question, struct answer *ret)
{
	struct error error;
	int err = ask(question, ret, &error);
	write_notes(out, &ret->notes);
	return write_failure(out, err, &error);
}

int ask_selection(const struct selection *selection, const struct key_list *keys,
		  enum stack_need stacks, struct answer *ret)
{
	struct question question = selection->question;
	question.keys = keys;
	question.stacks = stacks;
	int status = read_range(selection, &question) ?: ask_or_fail(stderr, &question, ret);
	if (status == 0)
		write_heading(stderr, ret, "");
	return status;
}

json_t *cores_json(uint64_t weight, int64_t covered_ns, enum event_unit unit)
{
	return unit == UNIT_CPU_NS && covered_ns ? json_real(rate_of(weight, covered_ns, unit))
						 : NULL;
}

json_t *summary_json(const struct answer *answer)
{
	const struct summary *summary = &answer->summary;
	const struct profile *profile = answer->profile;

	json_t *reductions = json_array();
	for (size_t i = 0; i < ARRAY_SIZE(losses); i++)
		if (profile->losses & losses[i].loss)
			json_array_append_new(reductions, json_string(losses[i].name));
	if (answer->is_coarse)
		json_array_append_new(reductions, json_string("coarse-waits"));
	json_t *cores = cores_json(summary->weight, summary->covered_ns, summary->unit);
	json_t *truncated = tells_truncated(answer) ? json_real(answer->truncated_share) : NULL;
	json_t *unnamed = answer->has_stack_shares ? json_real(answer->unnamed_share) : NULL;
	return json_pack(
		"{sI sI sI so ss sI sI so? sf so? so? sf sI so sb ss? so*}", "start_ns",
		(json_int_t)profile->start_ns, "end_ns", (json_int_t)profile->end_ns, "sampled_ns",
		(json_int_t)summary->covered_ns, "event", text_json(answer->event), "weight_unit",
		unit_name(summary->unit), "weight", (json_int_t)summary->weight, "samples",
		(json_int_t)summary->count, "cores", cores, "lost_share",
		summary_lost_share(summary), "truncated_share", truncated, "unnamed_share", unnamed,
		"hidden_share", hidden_share(answer), "idle_ns", (json_int_t)answer->idle_ns,
		"reductions", reductions, "own_only", answer->backend->own_only, "empty",
		emptiness_names[answer->emptiness], "hosts",
		backend_is_fleet(answer->backend) ? json_integer(answer->n_hosts) : NULL);
}
