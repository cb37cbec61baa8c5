#include "query/annotation.h"

#include <limits.h>

#include "profctl/print/rows.h"

#define NO_EDITION UINT32_MAX

/* A row. */
struct place {
	uint64_t address; /* 0 in the form by line */
	uint32_t file;
	uint32_t source;
	uint32_t line;
	uint32_t edition;
	uint64_t is_by_address;
};

struct spot {
	struct place place;
	const struct profile_sample *last_sample;
	uint64_t weight, total_weight;
	uint64_t samples, total_samples;
};

struct survey {
	const struct profile *profile;
	const struct annotation_options *options;
	uint64_t whole;
	INTERNED(struct place) places;
	ARRAY(struct spot) spots; /* by place, until they are sorted */
	struct editions *editions;
};

static void survey_release_cleanup(struct survey *survey)
{
	INTERNED_RELEASE(&survey->places);
	ARRAY_RELEASE(&survey->spots);
	editions_free(survey->editions);
}

static int count_place(struct survey *survey, struct place place,
		       const struct profile_sample *sample, bool is_leaf)
{
	int id = INTERN(&survey->places, &place);
	if (id < 0 || ((size_t)id == survey->spots.n &&
		       ARRAY_PUSH(&survey->spots, (struct spot){ .place = place }) < 0))
		return -ENOMEM;
	struct spot *spot = &survey->spots.items[id];
	if (spot->last_sample == sample)
		return 0;
	spot->last_sample = sample;
	spot->total_weight += sample->weight;
	spot->total_samples += sample->count;
	spot->weight += is_leaf ? sample->weight : 0;
	spot->samples += is_leaf ? sample->count : 0;
	return 0;
}

static int place_frame(struct survey *survey, const struct profile_frame *frame, uint32_t labels,
		       struct place *ret)
{
	*ret = (struct place){ frame->address, frame->file, 0, frame->line, NO_EDITION, true };
	if (!frame->line || !frame->source)
		return 0;
	ret->source = frame->source;
	if (survey->options->by_address)
		return 0;
	int id = editions_find(survey->editions, frame, labels);
	if (id < 0)
		return id;
	ret->edition = id;
	/* With no file at all, addresses at least lead to the instructions. */
	if (!frame->address || editions_get(survey->editions, id)->doubt != DOUBT_UNREADABLE)
		ret->address = ret->is_by_address = 0;
	return 0;
}

static int count_samples(struct survey *survey, const uint32_t *functions, uint32_t wanted)
{
	const struct profile *profile = survey->profile;
	survey->editions = editions_new(profile, functions, wanted, &survey->options->sources);
	if (!survey->editions)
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

/* Lines come before addresses, and the spots of one section are together. */
static int compare_sections_of(const struct place *a, const struct place *b)
{
	return descending(b->is_by_address, a->is_by_address) ?: descending(b->file, a->file) ?:
	       a->is_by_address ? 0 : descending(b->edition, a->edition);
}

static int compare_spots(const void *left, const void *right)
{
	const struct place *a = left, *b = right;
	return compare_sections_of(a, b) ?: (a->address > b->address) - (a->address < b->address) ?:
	       descending(b->line, a->line);
}

static json_t *text_or_null(const char *raw)
{
	return raw && *raw ? text_json(raw) : json_null();
}

static json_t *spot_json(const struct survey *survey, const struct spot *spot, const char *text)
{
	const struct place *place = &spot->place;
	return json_pack("{so? so so? so? sI sI sf sI sI sf}", "address",
			 place->address ? json_sprintf("%#jx", (uintmax_t)place->address) : NULL,
			 "source", text_or_null(profile_string(survey->profile, place->source)),
			 "line", place->line ? json_integer(place->line) : NULL, "text",
			 text ? text_json(text) : NULL, "samples", (json_int_t)spot->samples,
			 "weight", (json_int_t)spot->weight, "share",
			 share_of(spot->weight, survey->whole), "total_samples",
			 (json_int_t)spot->total_samples, "total_weight",
			 (json_int_t)spot->total_weight, "total_share",
			 share_of(spot->total_weight, survey->whole));
}

static const char *binary_path(const struct survey *survey, const struct place *place)
{
	return profile_string(survey->profile, survey->profile->files.items[place->file].path);
}

/* Keeps @sections in order of their costliest rows. */
static int add_section(json_t *sections, const char *binary, const char *source, const char *note,
		       json_t *rows)
{
	json_int_t peak = 0;
	for (size_t i = 0; i < json_array_size(rows); i++)
		peak = MAX(peak, (json_int_t)count_field(json_array_get(rows, i), "total_weight"));
	size_t index = 0;
	while (index < json_array_size(sections) &&
	       (json_int_t)count_field(json_array_get(sections, index), "peak_weight") >= peak)
		index++;
	json_t *section = json_pack("{so so so sI sO}", "file", text_or_null(binary), "source",
				    text_or_null(source), "note", text_or_null(note), "peak_weight",
				    peak, "rows", rows);
	return json_array_insert_new(sections, index, section) < 0 ? -ENOMEM : 0;
}

static int add_lines(const struct survey *survey, const struct spot *spots, size_t n,
		     const struct source_text *text, json_t *rows)
{
	size_t context = MIN(survey->options->context, text->lines.n), next_line = 1;
	for (const struct spot *spot = spots; spot < spots + n; spot++) {
		size_t hot = spot->place.line, last = MIN(hot + context, text->lines.n);
		if (spot + 1 < spots + n)
			last = MIN(last, spot[1].place.line - 1);
		for (next_line = MAX(next_line, hot - MIN(hot, context)); next_line <= last;
		     next_line++) {
			struct spot cold = { .place = spot->place };
			cold.place.line = next_line;
			CLEANUP(free) char *line = source_text_line(text, next_line);
			json_t *row = spot_json(survey, next_line == hot ? spot : &cold, line);
			if (json_array_append_new(rows, row) < 0 || !line)
				return -ENOMEM;
		}
	}
	return 0;
}

static int add_source(const struct survey *survey, const struct spot *spots, size_t n,
		      json_t *sections)
{
	const struct edition *edition = editions_get(survey->editions, spots->place.edition);
	json_auto_t *rows = json_array();
	int err = edition_has_text(edition) ? add_lines(survey, spots, n, &edition->text, rows) : 0;
	for (size_t i = 0; !err && !edition_has_text(edition) && i < n; i++)
		err = json_array_append_new(rows, spot_json(survey, &spots[i], NULL));
	CLEANUP(free) char *note = edition_note(edition, survey->profile);
	return err
		       ?: add_section(sections, binary_path(survey, &spots->place),
				      profile_string(survey->profile, edition->source), note, rows);
}

/* The caller frees it. NULL if there is nothing to say. */
static char *explain_addresses(const struct survey *survey, const struct place *place)
{
	if (place->edition != NO_EDITION)
		return edition_note(editions_get(survey->editions, place->edition),
				    survey->profile);
	if (!place->address && !place->source)
		return strdup(
			"These samples have no addresses. The kernel's never do, nor does old history.");
	if (!place->source && !survey->options->by_address)
		return strdup(
			"There are no source lines. Build with -g, install the debug package, or pass --debuginfod.");
	return NULL;
}

static int add_addresses(const struct survey *survey, const struct spot *spots, size_t n,
			 json_t *sections)
{
	json_auto_t *rows = json_array();
	const struct spot *hottest = spots;
	for (const struct spot *spot = spots; spot < spots + n; spot++) {
		if (spot->total_weight > hottest->total_weight)
			hottest = spot;
		char line[PATH_MAX] = "";
		if (spot->place.source)
			snprintf(line, sizeof(line), "%s:%u",
				 basename(profile_string(survey->profile, spot->place.source)),
				 spot->place.line);
		if (json_array_append_new(rows, spot_json(survey, spot, line)) < 0)
			return -ENOMEM;
	}
	CLEANUP(free) char *note = explain_addresses(survey, &hottest->place);
	return add_section(sections, binary_path(survey, &spots->place), NULL, note, rows);
}

json_t *annotate(const struct profile *profile, const struct call_tree *tree,
		 const struct rank *function, const struct annotation_options *options)
{
	CLEANUP(survey_release)
	struct survey survey = { .profile = profile,
				 .options = options,
				 .whole = function->total.weight[SIDE_MAIN] };
	if (function->function &&
	    count_samples(&survey, tree->set->by_frame[SIDE_MAIN],
			  tree->functions.items[function->function].member) < 0)
		return NULL;
	struct spot *spots = survey.spots.items;
	if (spots)
		qsort(spots, survey.spots.n, sizeof(*spots), compare_spots);

	json_auto_t *sections = json_array();
	int err = 0;
	for (size_t first = 0, end = 0; spots && !err && first < survey.spots.n; first = end) {
		while (end < survey.spots.n &&
		       compare_sections_of(&spots[first].place, &spots[end].place) == 0)
			end++;
		if (spots[first].place.is_by_address)
			err = add_addresses(&survey, spots + first, end - first, sections);
		else
			err = add_source(&survey, spots + first, end - first, sections);
	}
	return err ? NULL : TAKE(sections);
}

const char *section_title(const json_t *section)
{
	return json_string_value(json_object_get(section, "source")) ?:
	       json_string_value(json_object_get(section, "file")) ?: "[no file]";
}

struct row_text annotation_row_text(const json_t *row)
{
	struct row_text result = { "-", string_field(row, "text") };
	if (*string_field(row, "address"))
		snprintf(result.place, sizeof(result.place), "%s", string_field(row, "address"));
	else if (count_field(row, "line"))
		snprintf(result.place, sizeof(result.place), "%ju",
			 (uintmax_t)count_field(row, "line"));
	return result;
}

bool follows_gap(const json_t *rows, size_t index)
{
	const json_t *row = json_array_get(rows, index);
	return index && !*string_field(row, "address") &&
	       count_field(row, "line") > count_field(json_array_get(rows, index - 1), "line") + 1;
}
