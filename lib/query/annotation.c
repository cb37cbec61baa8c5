#include "query/annotation.h"

#include <limits.h>

#define NO_VERSION UINT32_MAX

/* A row. */
struct place {
	uint64_t address; /* 0 in the form by line */
	uint32_t file;
	uint32_t source;
	uint32_t line;
	uint32_t version;
	uint64_t is_by_address;
};

struct place_cost {
	struct place place;
	const struct profile_sample *last_sample;
	uint64_t weight, total_weight;
	uint64_t samples, total_samples;
};

struct survey {
	const struct profile *profile;
	const struct annotation_options *options;
	struct notes *notes;
	uint64_t whole;
	INTERNED(struct place) places;
	ARRAY(struct place_cost) costs; /* by place, until they are sorted */
	struct source_versions *versions;
};

static void survey_release_cleanup(struct survey *survey)
{
	INTERNED_RELEASE(&survey->places);
	ARRAY_RELEASE(&survey->costs);
	source_versions_free(survey->versions);
}

static int count_place(struct survey *survey, struct place place,
		       const struct profile_sample *sample, bool is_leaf)
{
	int id = INTERN(&survey->places, &place);
	if (PUSH_IF_NEW(&survey->costs, id, (struct place_cost){ .place = place }) < 0)
		return -ENOMEM;
	struct place_cost *cost = &survey->costs.items[id];
	if (cost->last_sample == sample)
		return 0;
	cost->last_sample = sample;
	cost->total_weight += sample->weight;
	cost->total_samples += sample->count;
	cost->weight += is_leaf ? sample->weight : 0;
	cost->samples += is_leaf ? sample->count : 0;
	return 0;
}

static int place_frame(struct survey *survey, const struct profile_frame *frame, uint32_t labels,
		       struct place *ret)
{
	*ret = (struct place){ frame->address, frame->file, 0, frame->line, NO_VERSION, true };
	if (!frame->line || !frame->source)
		return 0;
	ret->source = frame->source;
	if (survey->options->by_address)
		return 0;
	int id = source_versions_find(survey->versions, frame, labels);
	if (id < 0)
		return id;
	ret->version = id;
	/* With no file at all, addresses at least lead to the instructions. */
	if (!frame->address || source_versions_get(survey->versions, id)->doubt != DOUBT_UNREADABLE)
		ret->address = ret->is_by_address = 0;
	return 0;
}

static int count_samples(struct survey *survey, const uint32_t *functions, uint32_t wanted)
{
	const struct profile *profile = survey->profile;
	survey->versions = source_versions_new(profile, functions, wanted,
					       &survey->options->sources, survey->notes);
	if (!survey->versions)
		return -ENOMEM;
	ARRAY_FOR_EACH(sample, &profile->samples)
		for (uint32_t id = sample->stack; id; id = profile->nodes.items[id].parent) {
			struct place place;
			if (functions[profile->nodes.items[id].frame] == wanted &&
			    (place_frame(survey, stack_leaf(profile, id), sample->labels, &place) <
				     0 ||
			     count_place(survey, place, sample, id == sample->stack) < 0))
				return -ENOMEM;
		}
	return 0;
}

/* Lines come before addresses, and the costs of one section are together. */
static int compare_sections_of(const struct place *a, const struct place *b)
{
	return descending(b->is_by_address, a->is_by_address) ?: descending(b->file, a->file) ?:
	       a->is_by_address ? 0 : descending(b->version, a->version);
}

static int compare_places(const void *left, const void *right)
{
	const struct place *a = left, *b = right;
	return compare_sections_of(a, b) ?: COMPARE(a->address, b->address) ?:
	       descending(b->line, a->line);
}

static json_t *text_or_null(const char *raw)
{
	return raw && *raw ? text_json(raw) : json_null();
}

static json_t *cost_json(const struct survey *survey, const struct place_cost *cost,
			 const char *text)
{
	const struct place *place = &cost->place;
	return json_pack("{so? so so? so? sI sI sf sI sI sf}", "address",
			 place->address ? json_sprintf("%#jx", (uintmax_t)place->address) : NULL,
			 "source", text_or_null(profile_string(survey->profile, place->source)),
			 "line", place->line ? json_integer(place->line) : NULL, "text",
			 text ? text_json(text) : NULL, "samples", (json_int_t)cost->samples,
			 "weight", (json_int_t)cost->weight, "share",
			 share_of(cost->weight, survey->whole), "total_samples",
			 (json_int_t)cost->total_samples, "total_weight",
			 (json_int_t)cost->total_weight, "total_share",
			 share_of(cost->total_weight, survey->whole));
}

static const char *binary_path(const struct survey *survey, const struct place *place)
{
	return profile_string(survey->profile, survey->profile->files.items[place->file].path);
}

static json_int_t weight_at(const json_t *array, size_t index, const char *field)
{
	return json_integer_value(json_object_get(json_array_get(array, index), field));
}

/* Keeps @sections in order of their costliest rows. */
static int add_section(json_t *sections, const char *binary, const char *source, const char *note,
		       json_t *rows)
{
	json_int_t peak = 0;
	for (size_t i = 0; i < json_array_size(rows); i++)
		peak = MAX(peak, weight_at(rows, i, "total_weight"));
	size_t index = 0;
	while (index < json_array_size(sections) &&
	       weight_at(sections, index, "peak_weight") >= peak)
		index++;
	json_t *section = json_pack("{so so so sI sO}", "file", text_or_null(binary), "source",
				    text_or_null(source), "note", text_or_null(note), "peak_weight",
				    peak, "rows", rows);
	return json_array_insert_new(sections, index, section) < 0 ? -ENOMEM : 0;
}

static int add_lines(const struct survey *survey, const struct place_cost *costs, size_t n,
		     const struct source_text *text, json_t *rows)
{
	size_t context = MIN(survey->options->context, text->lines.n), next_line = 1;
	for (const struct place_cost *cost = costs; cost < costs + n; cost++) {
		size_t hot = cost->place.line, last = MIN(hot + context, text->lines.n);
		if (cost + 1 < costs + n)
			last = MIN(last, cost[1].place.line - 1);
		for (next_line = MAX(next_line, hot - MIN(hot, context)); next_line <= last;
		     next_line++) {
			struct place_cost cold = { .place = cost->place };
			cold.place.line = next_line;
			CLEANUP(free) char *line = source_text_line(text, next_line);
			json_t *row = cost_json(survey, next_line == hot ? cost : &cold, line);
			if (json_array_append_new(rows, row) < 0 || !line)
				return -ENOMEM;
		}
	}
	return 0;
}

static int add_source(const struct survey *survey, const struct place_cost *costs, size_t n,
		      json_t *sections)
{
	const struct source_version *version =
		source_versions_get(survey->versions, costs->place.version);
	json_auto_t *rows = json_array();
	int err = source_version_has_text(version)
			  ? add_lines(survey, costs, n, &version->text, rows)
			  : 0;
	for (size_t i = 0; !err && !source_version_has_text(version) && i < n; i++)
		err = json_array_append_new(rows, cost_json(survey, &costs[i], NULL));
	CLEANUP(free) char *note = source_version_note(version, survey->profile);
	return err
		       ?: add_section(sections, binary_path(survey, &costs->place),
				      profile_string(survey->profile, version->source), note, rows);
}

/* The caller frees it. NULL if there is nothing to say. */
static char *explain_addresses(const struct survey *survey, const struct place *place)
{
	if (place->version != NO_VERSION)
		return source_version_note(source_versions_get(survey->versions, place->version),
					   survey->profile);
	if (!place->address && !place->source)
		return strdup(
			"These samples have no addresses or lines. The kernel's never do, nor does old history, and V8 keeps no lines for some functions.");
	if (!place->source && !survey->options->by_address)
		return strdup(
			"There are no source lines. Build with -g, install the debug package, or pass --debuginfod.");
	return NULL;
}

static int add_addresses(const struct survey *survey, const struct place_cost *costs, size_t n,
			 json_t *sections)
{
	json_auto_t *rows = json_array();
	const struct place_cost *hottest = costs;
	for (const struct place_cost *cost = costs; cost < costs + n; cost++) {
		if (cost->total_weight > hottest->total_weight)
			hottest = cost;
		char line[PATH_MAX] = "";
		if (cost->place.source)
			snprintf(line, sizeof(line), "%s:%u",
				 basename(profile_string(survey->profile, cost->place.source)),
				 cost->place.line);
		if (json_array_append_new(rows, cost_json(survey, cost, line)) < 0)
			return -ENOMEM;
	}
	CLEANUP(free) char *note = explain_addresses(survey, &hottest->place);
	return add_section(sections, binary_path(survey, &costs->place), NULL, note, rows);
}

json_t *annotate(const struct profile *profile, const struct call_tree *tree,
		 const struct rank *function, const struct annotation_options *options,
		 struct notes *notes)
{
	CLEANUP(survey_release)
	struct survey survey = { .profile = profile,
				 .options = options,
				 .notes = notes,
				 .whole = function->total.weight[SIDE_MAIN] };
	if (function->function &&
	    count_samples(&survey, tree->set->by_frame[SIDE_MAIN],
			  tree->functions.items[function->function].member) < 0)
		return NULL;
	ARRAY_SORT(&survey.costs, compare_places);
	const struct place_cost *costs = survey.costs.items;

	json_auto_t *sections = json_array();
	int err = 0;
	for (size_t first = 0, end = 0; costs && !err && first < survey.costs.n; first = end) {
		while (end < survey.costs.n &&
		       compare_sections_of(&costs[first].place, &costs[end].place) == 0)
			end++;
		if (costs[first].place.is_by_address)
			err = add_addresses(&survey, costs + first, end - first, sections);
		else
			err = add_source(&survey, costs + first, end - first, sections);
	}
	return err ? NULL : TAKE(sections);
}
