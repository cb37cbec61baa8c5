#include "analysis/functions/patterns.h"

#include <assert.h>

DEFINE_CLEANUP(pcre2_match_data *, pcre2_match_data_free)

enum verdict {
	JUDGED = 1 << 0,
	FOCUSED = 1 << 1,
	IGNORED = 1 << 2,
};

const char *flag_pattern(const char *text, void *field)
{
	static char problem[200];
	pattern_list *list = field;
	if (ARRAY_RESERVE(list, 1) < 0)
		return strerror(ENOMEM);

	int code;
	size_t offset;
	struct pattern pattern = { text,
				   pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED,
						 PCRE2_MATCH_INVALID_UTF, &code, &offset, NULL) };
	if (pattern.code || pattern_is_only_a_name(text)) {
		list->items[list->n++] = pattern;
		return NULL;
	}
	PCRE2_UCHAR reason[120];
	pcre2_get_error_message(code, reason, sizeof(reason));
	snprintf(problem, sizeof(problem), "not a regular expression: %s, at offset %zu", reason,
		 offset);
	return problem;
}

static void release_list(pattern_list *list)
{
	ARRAY_FOR_EACH(pattern, list)
		pcre2_code_free(pattern->code);
	ARRAY_RELEASE(list);
}

void patterns_release(struct patterns *patterns)
{
	release_list(&patterns->focus);
	release_list(&patterns->ignore);
}

struct attempt {
	const struct pattern *pattern;
	const char *suffix; /* for the frame's kind */
};

static int search(const struct pattern *pattern, const char *name)
{
	CLEANUP(pcre2_match_data_free) pcre2_match_data *match = pcre2_match_data_create(1, NULL);
	if (!match || !name)
		return -ENOMEM;
	int result = pcre2_match(pattern->code, (PCRE2_SPTR)name, PCRE2_ZERO_TERMINATED, 0, 0,
				 match, NULL);
	return result >= 0 ? true : result == PCRE2_ERROR_NOMATCH ? false : -ELOOP;
}

static int search_spelling(const char *spelling, const void *context)
{
	const struct attempt *attempt = context;
	CLEANUP(free) char *marked = NULL;
	if (asprintf(&marked, "%s%s", spelling, attempt->suffix) < 0)
		return -ENOMEM;
	return search(attempt->pattern, spelling) ?: search(attempt->pattern, marked);
}

static bool is_name_of(const char *text, const struct function_set *set, uint32_t id,
		       enum frame_kind kind)
{
	size_t length = strlen(text);
	CLEANUP(free)
	char *unmarked = kind_from_name(text, &length) == kind ? strndup(text, length) : NULL;
	return function_is_spelt(set, id, unmarked ?: text);
}

static int pattern_match(const struct pattern *pattern, const struct function_set *set, uint32_t id,
			 enum frame_kind kind)
{
	bool is_name = is_name_of(pattern->text, set, id, kind);
	if (is_name || !pattern->code)
		return is_name;
	if (pattern_spells_out(pattern->text))
		return function_visit_spellings(
			set, id, search_spelling,
			&(struct attempt){ pattern, call_kind_suffix(kind) });
	const char *bare = function_bare_name(set, id);
	CLEANUP(free) char *shown = function_name(set, id, NAME_UNDER_PROGRAM);
	return search(pattern, shown) ?: strcmp(shown, bare) == 0 ? false : search(pattern, bare);
}

int patterns_match(const pattern_list *list, const struct function_set *set, uint32_t id,
		   enum frame_kind kind)
{
	int result = false;
	for (size_t i = 0; !result && i < list->n; i++)
		result = pattern_match(&list->items[i], set, id, kind);
	return result;
}

static int judge(const struct patterns *patterns, const struct function_set *set, uint32_t id,
		 enum frame_kind kind)
{
	int focused = patterns_match(&patterns->focus, set, id, kind);
	int ignored = patterns_match(&patterns->ignore, set, id, kind);
	if (focused < 0 || ignored < 0)
		return MIN(focused, ignored);
	return JUDGED | (focused ? FOCUSED : 0) | (ignored ? IGNORED : 0);
}

/* Adds to each sample's verdict what its stack in @witness shows. */
static int judge_samples(const struct patterns *patterns, const struct profile *witness,
			 uint8_t *by_sample)
{
	CLEANUP(function_set_free) struct function_set *set = NULL;
	if (function_set_new(patterns->later ?: witness, patterns->later ? witness : NULL, &set) <
	    0)
		return -ENOMEM;
	const uint32_t *functions = set->by_frame[patterns->later ? SIDE_BASE : SIDE_MAIN];
	CLEANUP(free) uint8_t *verdicts = calloc(set->functions.n, N_FRAME_KINDS);
	CLEANUP(free) uint8_t *by_stack = calloc(witness->nodes.n, 1);
	if (!verdicts || !by_stack)
		return -ENOMEM;

	for (size_t id = 1; id < witness->nodes.n; id++) {
		const struct profile_node *node = &witness->nodes.items[id];
		enum frame_kind kind = witness->frames.items[node->frame].kind;
		uint8_t *known = &verdicts[(size_t)functions[node->frame] * N_FRAME_KINDS + kind];
		int verdict = *known ?: judge(patterns, set, functions[node->frame], kind);
		if (verdict < 0)
			return verdict;
		*known = verdict;
		by_stack[id] = by_stack[node->parent] | verdict;
	}

	for (size_t i = 0; i < witness->samples.n; i++)
		by_sample[i] |= by_stack[witness->samples.items[i].stack];
	return 0;
}

int apply_patterns(const struct patterns *patterns, const struct profile *witness,
		   struct profile *profile)
{
	assert(witness->samples.n == profile->samples.n);
	CLEANUP(free) uint8_t *by_sample = calloc(profile->samples.n + 1, 1);
	int err = by_sample ? judge_samples(patterns, witness, by_sample) : -ENOMEM;
	/* Debug files may spell a name otherwise than the report will. */
	if (!err && witness != profile)
		err = judge_samples(patterns, profile, by_sample);
	if (err < 0)
		return err;

	size_t n_kept = 0;
	for (size_t i = 0; i < profile->samples.n; i++) {
		uint8_t verdict = by_sample[i];
		if (!(verdict & IGNORED) && (verdict & FOCUSED || !patterns->focus.n))
			profile->samples.items[n_kept++] = profile->samples.items[i];
	}
	profile->samples.n = n_kept;
	return 0;
}
