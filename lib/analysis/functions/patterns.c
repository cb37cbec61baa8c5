#include "analysis/functions/patterns.h"

#include <assert.h>

#include "analysis/runtimes/frame_roles.h"

DEFINE_CLEANUP(pcre2_match_data *, pcre2_match_data_free)

enum verdict {
	FOCUSED = 1 << 0,
	IGNORED = 1 << 1,
};

int pattern_compile(const char *text, struct pattern *ret, struct error *error)
{
	int code;
	size_t offset;
	/* As a regular expression, it would be a set of letters that most names have. */
	if (is_work_name(text)) {
		*ret = (struct pattern){ text, NULL };
		return 0;
	}
	CLEANUP(free) char *regex = pattern_regex(text);
	if (!regex)
		return error_no_memory(error);
	*ret = (struct pattern){ text,
				 pcre2_compile((PCRE2_SPTR)regex, PCRE2_ZERO_TERMINATED,
					       PCRE2_MATCH_INVALID_UTF, &code, &offset, NULL) };
	if (ret->code || pattern_is_only_a_name(text))
		return 0;
	PCRE2_UCHAR reason[120];
	pcre2_get_error_message(code, reason, sizeof(reason));
	return ERROR_USAGE(error, "not a regular expression: %s, at offset %zu", reason, offset);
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

int pattern_match(const struct pattern *pattern, const struct function_set *set, uint32_t id,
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

int pattern_match_name(const struct pattern *pattern, const char *name)
{
	bool is_name = strcmp(pattern->text, name) == 0;
	return is_name || !pattern->code ? is_name : search(pattern, name);
}

/* What the patterns make of one function in one kind of frame. */
struct judgement {
	bool is_used;
	uint8_t verdict;
};

/* Adds @verdict to each judgement, by function and kind, and each role, that one of @texts matches.
 */
static int judge(const selector_strings *texts, enum verdict verdict,
		 const struct function_set *set, struct judgement *judgements,
		 uint8_t by_role[N_FRAME_ROLES], struct error *error)
{
	ARRAY_FOR_EACH(text, texts) {
		CLEANUP(pattern_release) struct pattern pattern = { 0 };
		int result = pattern_compile(*text, &pattern, error);
		for (size_t i = 0; result >= 0 && i < set->functions.n * N_FRAME_KINDS; i++) {
			if (!judgements[i].is_used || judgements[i].verdict & verdict)
				continue;
			result = pattern_match(&pattern, set, i / N_FRAME_KINDS, i % N_FRAME_KINDS);
			judgements[i].verdict |= result > 0 ? verdict : 0;
		}
		for (enum frame_role role = 0; result >= 0 && role < N_FRAME_ROLES; role++) {
			const char *name = role_work_name(role);
			result = name ? pattern_match_name(&pattern, name) : false;
			by_role[role] |= result > 0 ? verdict : 0;
		}
		if (result == -ELOOP)
			return error_set(
				error, result,
				"a --focus or --ignore pattern backtracks too much; simplify it");
		if (result < 0)
			return result;
	}
	return 0;
}

static size_t judgement_of(const struct profile *profile, const uint32_t *functions, uint32_t stack)
{
	return (size_t)functions[profile->nodes.items[stack].frame] * N_FRAME_KINDS +
	       stack_leaf(profile, stack)->kind;
}

/* Adds to each sample's verdict what its stack in @profile shows. */
static int judge_samples(const struct patterns *patterns, const struct profile *profile,
			 uint8_t *by_sample, struct error *error)
{
	const struct profile *other = patterns->named_by;
	CLEANUP(function_set_free) struct function_set *set = NULL;
	if (function_set_new(other ?: profile, other ? profile : NULL, &set) < 0)
		return -ENOMEM;
	const uint32_t *functions = set->by_frame[other ? SIDE_BASE : SIDE_MAIN];
	CLEANUP(free)
	struct judgement *judgements =
		calloc(set->functions.n * N_FRAME_KINDS, sizeof(*judgements));
	CLEANUP(free) uint8_t *by_stack = calloc(profile->nodes.n, 1);
	CLEANUP(free) uint8_t *roles = find_frame_roles(profile);
	if (!judgements || !by_stack || !roles)
		return -ENOMEM;

	for (size_t id = 1; id < profile->nodes.n; id++)
		judgements[judgement_of(profile, functions, id)].is_used = true;
	uint8_t by_role[N_FRAME_ROLES] = { 0 };
	int err = judge(&patterns->focus, FOCUSED, set, judgements, by_role, error)
			  ?: judge(&patterns->ignore, IGNORED, set, judgements, by_role, error);
	for (size_t id = 1; id < profile->nodes.n; id++)
		by_stack[id] = by_stack[profile->nodes.items[id].parent] |
			       by_role[roles[profile->nodes.items[id].frame]] |
			       judgements[judgement_of(profile, functions, id)].verdict;
	for (size_t i = 0; i < profile->samples.n; i++)
		by_sample[i] |= by_stack[profile->samples.items[i].stack];
	return err;
}

int apply_patterns(const struct patterns *patterns, const struct profile *expanded,
		   struct profile *profile, struct error *error)
{
	assert(expanded->samples.n == profile->samples.n);
	CLEANUP(free) uint8_t *by_sample = calloc(profile->samples.n + 1, 1);
	int err = by_sample ? judge_samples(patterns, expanded, by_sample, error) : -ENOMEM;
	/* Debug files may spell a name otherwise than the report will. */
	if (!err && expanded != profile)
		err = judge_samples(patterns, profile, by_sample, error);
	if (err < 0)
		return err;

	uint8_t wanted = patterns->focus.n ? FOCUSED : 0;
	ARRAY_KEEP_IF(sample, &profile->samples,
		      by_sample[sample - profile->samples.items] == wanted);
	return 0;
}
