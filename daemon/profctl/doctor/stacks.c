#include "profctl/doctor/stacks.h"

#include "format/text/units.h"
#include "profctl/doctor/remedies.h"
#include "profctl/print/rows.h"

/* Below this share of the stacks a flaw is no warning, and what would be a note goes unsaid. */
#define MIN_SHARE 0.01
#define V8_INTERPRETER "Builtins_InterpreterEntryTrampoline"

/* One symptom in one file, with one remedy: all code that is made at run time is one "file". */
struct flaw_key {
	uint32_t path;	  /* string of the profile */
	uint32_t symptom; /* string of the survey */
	const struct remedy *remedy;
};

/* Where a symptom was seen. Its remedy is looked up once. */
struct sighting {
	uint32_t path;
	uint32_t symptom;
	const char *runtime;
};

struct flaw {
	struct flaw_key key;
	const struct profile_sample *last_sample;
	uint64_t n_samples;
	enum level level;
};

struct survey {
	const struct profile *profile;
	struct string_table symptoms;
	const char **runtimes; /* by labels */
	INTERNED(struct sighting) sightings;
	ARRAY(uint32_t) flaw_ids; /* by sighting */
	INTERNED(struct flaw_key) keys;
	ARRAY(struct flaw) flaws;   /* by key, until they are sorted */
	bool *has_lines;	    /* by path; NULL if they were not looked up */
	uint64_t *n_unnamed_leaves; /* by path */
	double *severity;	    /* by path: of its worst flaw */
};

static void survey_release_cleanup(struct survey *survey)
{
	string_table_release(&survey->symptoms);
	free(survey->runtimes);
	INTERNED_RELEASE(&survey->sightings);
	ARRAY_RELEASE(&survey->flaw_ids);
	INTERNED_RELEASE(&survey->keys);
	ARRAY_RELEASE(&survey->flaws);
	free(survey->has_lines);
	free(survey->n_unnamed_leaves);
	free(survey->severity);
}

static const char *file_name(const struct survey *survey, uint32_t path)
{
	return path ? profile_string(survey->profile, path) : NO_FILE;
}

static int add_flaw(struct survey *survey, const struct sighting *sighting)
{
	struct flaw_key key = { sighting->path, sighting->symptom,
				find_remedy(string_table_get(&survey->symptoms, sighting->symptom),
					    file_name(survey, sighting->path), sighting->runtime) };
	int id = INTERN(&survey->keys, &key);
	if (PUSH_IF_NEW(&survey->flaws, id, (struct flaw){ .key = key }) < 0)
		return -ENOMEM;
	return ARRAY_PUSH(&survey->flaw_ids, id);
}

static int count_flaw(struct survey *survey, const struct profile_sample *sample, uint32_t path,
		      const char *symptom)
{
	int symptom_id = string_table_add(&survey->symptoms, symptom, strlen(symptom));
	struct sighting sighting = { path, symptom_id, survey->runtimes[sample->labels] };
	int id = symptom_id < 0 ? symptom_id : INTERN(&survey->sightings, &sighting);
	if (id < 0 || ((size_t)id == survey->flaw_ids.n && add_flaw(survey, &sighting) < 0))
		return -ENOMEM;
	struct flaw *flaw = &survey->flaws.items[survey->flaw_ids.items[id]];
	if (flaw->last_sample != sample)
		flaw->n_samples += sample->count;
	flaw->last_sample = sample;
	return 0;
}

/* Right under a function that has its name, it is only on its way into the next. */
static bool stands_for_javascript(const struct profile *profile, uint32_t stack)
{
	return strcmp(profile_string(profile, stack_leaf(profile, stack)->name), V8_INTERPRETER) ==
		       0 &&
	       stack_leaf(profile, profile->nodes.items[stack].parent)->kind != FRAME_INTERPRETED;
}

static int survey_sample(struct survey *survey, const struct profile_sample *sample)
{
	const struct profile *profile = survey->profile;
	uint32_t path = 0, last_known_path = 0;
	int err = 0;
	for (uint32_t id = sample->stack; id && !err; id = profile->nodes.items[id].parent) {
		const struct profile_frame *frame = stack_leaf(profile, id);
		if (frame->kind == FRAME_TRUNCATED) {
			/* An address in no mapping is in no file, so its callee's is blamed. */
			const char *reason = profile_string(profile, frame->source);
			bool is_lost = strcmp(reason, "no-mapping") == 0;
			return count_flaw(survey, sample, is_lost ? last_known_path : path, reason);
		}
		path = profile->files.items[frame->file].path;
		last_known_path = path ?: last_known_path;
		if (frame->flags & FRAME_UNNAMED && id == sample->stack)
			survey->n_unnamed_leaves[path] += sample->count;
		if (frame_gap(frame))
			err = count_flaw(survey, sample, path, frame_gap_name(frame_gap(frame)));
		else if (stands_for_javascript(profile, id))
			err = count_flaw(survey, sample, path, SYMPTOM_V8_INTERPRETER);
		else if (frame->flags & FRAME_UNNAMED)
			err = count_flaw(survey, sample, path, SYMPTOM_UNNAMED);
		else if (survey->has_lines && !survey->has_lines[path] &&
			 frame->kind == FRAME_NATIVE && frame->address &&
			 *profile_string(profile, path) == '/')
			err = count_flaw(survey, sample, path, SYMPTOM_NO_LINES);
		if (!err && frame->method == METHOD_FRAME_POINTER)
			err = count_flaw(survey, sample, path, SYMPTOM_GUESSED);
	}
	return err;
}

static void diagnose(struct survey *survey, struct flaw *flaw, uint64_t n_samples)
{
	const char *symptom = string_table_get(&survey->symptoms, flaw->key.symptom);
	double share = share_of(flaw->n_samples, n_samples);
	flaw->level = flaw->key.remedy->level;
	/* Nearly every stack starts in a stripped libc, which matters little if no time is spent
	 * there. */
	if (strcmp(symptom, SYMPTOM_UNNAMED) == 0 &&
	    share_of(survey->n_unnamed_leaves[flaw->key.path], n_samples) < MIN_SHARE)
		flaw->level = MIN(flaw->level, LEVEL_NOTE);
	if (share < MIN_SHARE && flaw->level > LEVEL_OK)
		flaw->level--;
	double *severity = &survey->severity[flaw->key.path];
	*severity = MAX(*severity, flaw->level + share / 2);
}

static int compare_flaws(const void *left, const void *right, void *context)
{
	const struct flaw *a = left, *b = right;
	const double *severity = context;
	return descending(severity[a->key.path], severity[b->key.path]) ?:
	       descending(b->key.path, a->key.path) ?: descending(a->level, b->level) ?:
	       descending(a->n_samples, b->n_samples) ?: descending(b->key.symptom, a->key.symptom);
}

static void add_flaw_findings(struct survey *survey, uint64_t n_samples, struct findings *findings)
{
	ARRAY_FOR_EACH(flaw, &survey->flaws)
		diagnose(survey, flaw, n_samples);
	ARRAY_SORT_R(&survey->flaws, compare_flaws, survey->severity);
	ARRAY_FOR_EACH(flaw, &survey->flaws) {
		if (flaw->level == LEVEL_OK)
			continue;
		CLEANUP(free)
		char *symptom = text_clean(string_table_get(&survey->symptoms, flaw->key.symptom),
					   TEXT_UNICODE);
		const struct remedy *remedy = flaw->key.remedy;
		add_finding(findings, flaw->level, symptom, "%s of the stacks%s%s%s %s",
			    percent_text(share_of(flaw->n_samples, n_samples)).text,
			    remedy->runtime ? ", in " : "", remedy->runtime ?: "",
			    remedy->runtime ? "," : "", remedy->effect);
		set_finding_file(findings, file_name(survey, flaw->key.path));
		if (remedy->cure)
			add_remedy(findings, "%s", remedy->cure);
	}
}

int judge_stacks(const struct answer *answer, bool has_lines, struct findings *findings)
{
	const struct profile *profile = answer->profile;
	size_t n_strings = profile->strings.offsets.n;
	CLEANUP(survey_release)
	struct survey survey = { .profile = profile,
				 .runtimes = find_process_runtimes(profile),
				 .has_lines = has_lines ? calloc(n_strings, sizeof(bool)) : NULL,
				 .n_unnamed_leaves = calloc(n_strings, sizeof(uint64_t)),
				 .severity = calloc(n_strings, sizeof(double)) };
	if (!survey.runtimes || !survey.severity || !survey.n_unnamed_leaves ||
	    (has_lines && !survey.has_lines))
		return -ENOMEM;
	ARRAY_FOR_EACH(frame, &profile->frames)
		if (has_lines && frame->line)
			survey.has_lines[profile->files.items[frame->file].path] = true;
	ARRAY_FOR_EACH(sample, &profile->samples)
		if (survey_sample(&survey, sample) < 0)
			return -ENOMEM;

	const struct summary *summary = &answer->summary;
	if (answer->backend->input.hides_cuts)
		add_finding(findings, LEVEL_NOTE, "stacks",
			    "perf does not say which of its %s stacks are complete.",
			    count_text(summary->count).text);
	else
		add_finding(findings, answer->truncated_share < MIN_SHARE ? LEVEL_OK : LEVEL_NOTE,
			    "stacks", "%s of %s stacks are complete.",
			    percent_text(1 - answer->truncated_share).text,
			    count_text(summary->count).text);
	add_flaw_findings(&survey, summary->count, findings);
	return 0;
}
