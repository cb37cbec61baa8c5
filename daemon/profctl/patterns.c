#include "profctl/patterns.h"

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
	list->items[list->n] = pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED,
					     PCRE2_MATCH_INVALID_UTF, &code, &offset, NULL);
	if (list->items[list->n]) {
		list->n++;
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
		pcre2_code_free(*pattern);
	ARRAY_RELEASE(list);
}

void patterns_release(struct patterns *patterns)
{
	release_list(&patterns->focus);
	release_list(&patterns->ignore);
}

static int matches_any(const pattern_list *list, const char *name, pcre2_match_data *match)
{
	for (size_t i = 0; i < list->n; i++) {
		int result = pcre2_match(list->items[i], (PCRE2_SPTR)name, PCRE2_ZERO_TERMINATED, 0,
					 0, match, NULL);
		if (result != PCRE2_ERROR_NOMATCH)
			return result >= 0 ? true : -ELOOP;
	}
	return false;
}

static int judge_name(const struct patterns *patterns, const char *name, pcre2_match_data *match)
{
	int focused = matches_any(&patterns->focus, name, match);
	int ignored = matches_any(&patterns->ignore, name, match);
	if (focused < 0 || ignored < 0)
		return -ELOOP;
	return JUDGED | (focused ? FOCUSED : 0) | (ignored ? IGNORED : 0);
}

int apply_patterns(const struct patterns *patterns, const struct profile *witness,
		   struct profile *profile)
{
	assert(witness->samples.n == profile->samples.n);
	CLEANUP(pcre2_match_data_free) pcre2_match_data *match = pcre2_match_data_create(1, NULL);
	CLEANUP(free) uint8_t *by_name = calloc(witness->strings.offsets.n, 1);
	CLEANUP(free) uint8_t *by_stack = calloc(witness->nodes.n, 1);
	if (!match || !by_name || !by_stack)
		return -ENOMEM;

	for (size_t id = 1; id < witness->nodes.n; id++) {
		const struct profile_node *node = &witness->nodes.items[id];
		uint32_t name = witness->frames.items[node->frame].name;
		int verdict = by_name[name];
		if (!verdict)
			verdict = judge_name(patterns, profile_string(witness, name), match);
		if (verdict < 0)
			return verdict;
		by_name[name] = verdict;
		by_stack[id] = by_stack[node->parent] | verdict;
	}

	size_t n_kept = 0;
	for (size_t i = 0; i < profile->samples.n; i++) {
		uint8_t verdict = by_stack[witness->samples.items[i].stack];
		if (!(verdict & IGNORED) && (verdict & FOCUSED || !patterns->focus.n))
			profile->samples.items[n_kept++] = profile->samples.items[i];
	}
	profile->samples.n = n_kept;
	return 0;
}
