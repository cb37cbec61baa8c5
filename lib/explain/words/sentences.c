#include "explain/words/sentences.h"

#include "base/time/timespec.h"
#include "explain/words/command.h"
#include "explain/words/subject_title.h"
#include "format/text/units.h"

enum {
	MAX_VICTIMS = 3
};

/* A range of many hours may hold two days. */
static struct time_text moment_text(const struct explanation *explanation, int64_t time_ns)
{
	bool is_long = explanation->range.end_ns - explanation->range.start_ns > 6 * NS_PER_HOUR;
	return time_text(time_ns, is_long ? "%F %T" : "%T");
}

static struct subject_title title_of(const struct explanation *explanation,
				     const struct symptom *symptom)
{
	return subject_title(explanation->totals, symptom->subject);
}

/* A quota holds back each CPU by itself, so that time may exceed the clock's. */
static void write_change(FILE *out, const struct finding *finding, const struct symptom *symptom)
{
	const struct signal *signal = &signals[symptom->signal];
	double before = symptom->before, during = symptom->during;
	if (signal->wait)
		fprintf(out, "went from %.1f to %.1f threads waiting %s", before, during,
			signal->words);
	else if (signal->words)
		fprintf(out, "went from %.0f%% to %.0f%% of its time waiting %s", 100 * before,
			100 * MIN(during, 1), signal->words);
	else if (signal->unit == UNIT_HELD_BYTES)
		fprintf(out, "grew from %s to %s in %s", bytes_text((uint64_t)before).text,
			bytes_text((uint64_t)during).text,
			duration_text(symptom->range.end_ns - symptom->range.start_ns).text);
	else if (symptom->signal == SIGNAL_FUNCTION)
		fprintf(out, "stayed at about %.1f cores, but one function went from %.1f to %.1f",
			symptom->whole, before, during);
	else if (signal->kind == FINDING_OOM)
		fprintf(out, "ran out of memory, and the kernel killed %.0f %s", during,
			during < 1.5 ? "process" : "processes");
	else if (signal->kind == FINDING_THROTTLED)
		fprintf(out, "%s throttled by its CPU quota, for %.2f s in each second",
			symptom->is_chronic ? "has all along been" : "began to be", during);
	else if (signal->kind == FINDING_SPAWNING)
		fprintf(out, "went from starting %.0f to %.0f processes a second", before, during);
	else
		fprintf(out, "went from %.1f to %.1f cores", before, during);
	if (symptom == finding->symptom && finding->child)
		fprintf(out, ", most often %s", finding->child);
}

static void write_culprit(FILE *out, const struct finding *finding)
{
	const struct culprit *culprit = &finding->culprit;
	if (!culprit->function)
		return;
	const char *whole = finding->is_compared		 ? "the rise"
			    : finding->kind == FINDING_THROTTLED ? "its CPU time"
								 : "its growth";
	fprintf(out, "; %.0f%% of %s is ", 100 * culprit->share, whole);
	int length = (int)strlen(culprit->function);
	if (culprit->line && culprit->function[length - 1] == ')')
		fprintf(out, "%.*s:%u)", length - 1, culprit->function, culprit->line);
	else
		fputs(culprit->function, out);
	if (culprit->callee)
		fprintf(out, ", in %s", culprit->callee);
}

/* The first of a unit's effects stands for the others. */
static bool is_told(const struct explanation *explanation, const struct symptom *effect)
{
	const struct symptom *cause = effect->cause;
	bool is_own = subjects_equal(effect->subject, cause->subject);
	if (is_own && (effect->signal > SIGNAL_MEMORY_STALL ||
		       signals[effect->signal].kind == signals[cause->signal].kind))
		return false;
	for (const struct symptom *other = explanation->symptoms.items; other < effect; other++)
		if (other->cause == cause && subjects_equal(other->subject, effect->subject) &&
		    (!is_own || signals[other->signal].kind == signals[effect->signal].kind))
			return false;
	return true;
}

static void write_effects(FILE *out, const struct explanation *explanation,
			  const struct finding *finding)
{
	size_t n_victims = 0;
	ARRAY_FOR_EACH(effect, &explanation->symptoms) {
		if (effect->cause != finding->symptom || !is_told(explanation, effect))
			continue;
		if (subjects_equal(effect->subject, finding->symptom->subject))
			fputs(" It ", out);
		else if (n_victims++ < MAX_VICTIMS)
			fprintf(out, " Meanwhile %s ", title_of(explanation, effect).text);
		else
			continue;
		write_change(out, finding, effect);
		fputc('.', out);
	}
	if (n_victims > MAX_VICTIMS)
		fprintf(out, " So did %zu more.", n_victims - MAX_VICTIMS);
}

static void write_text(FILE *out, const struct explanation *explanation,
		       const struct finding *finding)
{
	const struct symptom *symptom = finding->symptom;
	fprintf(out, "%s %s ", moment_text(explanation, symptom->onset_ns).text,
		title_of(explanation, symptom).text);
	if (finding->program)
		fprintf(out, "(%s) ", finding->program);
	write_change(out, finding, symptom);
	write_culprit(out, finding);
	fputc('.', out);
	if (symptom->signal == SIGNAL_CPU_STALL)
		fputs(" No unit that profd sees took more CPU then.", out);
	if (finding->started_ns)
		fprintf(out, " %s at about %s.",
			finding->has_new_code ? "Its code changed" : "It was started",
			moment_text(explanation, finding->started_ns).text);
	else if (finding->has_new_code)
		fputs(" Its code changed at about that time.", out);
	if (!symptom->is_ongoing && finding->kind != FINDING_OOM)
		fprintf(out, " That ended at %s.",
			moment_text(explanation, symptom->range.end_ns).text);
	write_effects(out, explanation, finding);
}

static char *to_text(void (*write)(FILE *, const struct explanation *, const struct finding *),
		     const struct explanation *explanation, const struct finding *finding)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	if (!out)
		return NULL;
	write(out, explanation, finding);
	fclose(out);
	return text;
}

int put_into_words(const struct explanation *explanation, struct finding *finding)
{
	finding->text = to_text(write_text, explanation, finding);
	finding->command = to_text(write_command, explanation, finding);
	return finding->text && finding->command ? 0 : -ENOMEM;
}

void note_usual_work(struct explanation *explanation, const struct symptom *symptom)
{
	notes_add(&explanation->notes, "%s rose to %.1f cores at %s, as it does again and again.",
		  title_of(explanation, symptom).text, symptom->during,
		  moment_text(explanation, symptom->onset_ns).text);
}

void note_blind_spots(struct explanation *explanation)
{
	static const struct {
		enum signal_id signal;
		const char *words;
	} needed[] = {
		{ SIGNAL_THROTTLED, "throttling" }, { SIGNAL_CPU_STALL, "waiting for a CPU" },
		{ SIGNAL_LOCK, "waits" },	    { SIGNAL_RESIDENT, "processes' memory" },
		{ SIGNAL_OOM_KILLS, "OOM kills" },  { SIGNAL_STARTS, "starts of processes" },
	};
	if (explanation->n_more)
		notes_add(
			&explanation->notes,
			"%zu lesser findings are left out; -u UNIT gives those that touch one unit.",
			explanation->n_more);
	if (!explanation->has_baseline)
		return;
	char list[160] = "";
	for (size_t i = 0, length = 0; i < ARRAY_SIZE(needed); i++)
		if (!explanation->survey.axes[needed[i].signal].steps.n)
			length += snprintf(list + length, sizeof(list) - length, "%s%s",
					   length ? ", " : "", needed[i].words);
	if (*list)
		notes_add(&explanation->notes, "Not recorded in that time: %s.", list);
	uint32_t losses = explanation->totals->losses;
	if (explanation->survey.is_coarse || losses & PROFILE_COARSE_TIMES)
		notes_add(
			&explanation->notes,
			"Only summaries of that time remain, so times are rough and brief trouble may not show.");
	if (losses & PROFILE_DAMAGED)
		notes_add(&explanation->notes, "Some of the history of that time is damaged.");
	if (explanation->backend->own_only)
		notes_add(&explanation->notes,
			  "You see only your own processes, so the cause may be hidden.");
}

struct coverage_text coverage_text(const struct explanation *explanation)
{
	struct coverage_text result;
	snprintf(result.text, sizeof(result.text), "%s, of which profd sampled %s; %s lost",
		 range_text(explanation->range.start_ns, explanation->range.end_ns).text,
		 duration_text(explanation->sampled_ns).text,
		 percent_text(explanation->lost_share).text);
	return result;
}

const char *verdict_without_findings(const struct explanation *explanation)
{
	if (!explanation->sampled_ns)
		return "profd was not sampling in that time.";
	if (!explanation->has_baseline)
		return "There is too little history to tell what is usual; it takes 30 s.";
	return explanation->has_selected ? "Nothing is unusual."
					 : "Nothing that ran in that time matches the selectors.";
}
