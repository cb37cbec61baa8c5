/* Spells the name of a function. */
#include "analysis/functions/function_set.h"

enum {
	MAX_SPELT_COMPONENTS = 16
};

static const char *ending_of(const struct path_set *paths, uint32_t id, size_t n)
{
	return id && n ? path_ending(path_set_get(paths, id), n) : "";
}

static char *spell(const struct function_set *set, uint32_t id, size_t n_binary, size_t n_source)
{
	const struct function_entry *function = &set->functions.items[id];
	const char *name = function_bare_name(set, id);
	const char *binary = ending_of(&set->binaries, function->binary, n_binary);
	const char *source = ending_of(&set->sources, function->source, n_source);
	char *text;
	if (!*binary && !*source)
		return strdup(name);
	return asprintf(&text, "%s (%s%s%s)", name, binary, *binary && *source ? ":" : "", source) <
			       0
		       ? NULL
		       : text;
}

char *function_name(const struct function_set *set, uint32_t id, enum name_setting setting)
{
	const struct function_entry *function = &set->functions.items[id];
	return spell(set, id, function->n_binary_components[setting],
		     function->n_source_components);
}

char *function_name_of_frame(const struct function_set *set, const struct profile *profile,
			     enum call_side side, uint32_t id, enum name_setting setting)
{
	uint32_t function = set->by_frame[side][id];
	/* It lies in the binary of its caller. */
	if (profile->frames.items[id].kind == FRAME_INLINED)
		return spell(set, function, 0, set->functions.items[function].n_source_components);
	return function_name(set, function, setting);
}

static size_t count_components(const struct path_set *paths, uint32_t id)
{
	const char *path = path_set_get(paths, id);
	return id ? MIN(count_shared_ending(path, path), MAX_SPELT_COMPONENTS) : 0;
}

int function_visit_spellings(const struct function_set *set, uint32_t id, spelling_visitor *visit,
			     const void *context)
{
	const struct function_entry *function = &set->functions.items[id];
	size_t n_binaries = count_components(&set->binaries, function->binary);
	size_t n_sources = count_components(&set->sources, function->source);
	int result = 0;
	for (size_t n_binary = 0; !result && n_binary <= n_binaries; n_binary++) {
		for (size_t n_source = 0; !result && n_source <= n_sources; n_source++) {
			CLEANUP(free) char *spelling = spell(set, id, n_binary, n_source);
			result = spelling ? visit(spelling, context) : -ENOMEM;
		}
	}
	return result;
}

static int equals(const char *spelling, const void *text)
{
	return strcmp(spelling, text) == 0;
}

bool function_is_spelt(const struct function_set *set, uint32_t id, const char *text)
{
	const char *name = function_bare_name(set, id);
	return strncmp(text, name, strlen(name)) == 0 &&
	       function_visit_spellings(set, id, equals, text) > 0;
}

bool pattern_is_only_a_name(const char *pattern)
{
	return is_work_name(pattern) || (strstr(pattern, ".(*") && strchr(pattern, ')')) ||
	       (strstr(pattern, "[]") && !strchr(pattern, '\\')) ||
	       (strstr(pattern, "**") && strchr(pattern, '>'));
}

char *pattern_regex(const char *pattern)
{
	static const char keyword[] = "operator";
	char *regex = malloc(2 * strlen(pattern) + 1), *end = regex;
	if (!regex)
		return NULL;
	for (const char *next = pattern; *next;) {
		size_t n_kept = *next == '\\' && next[1] ? 2 : 1, n_escaped = 0;
		if (strncmp(next, keyword, strlen(keyword)) == 0) {
			n_kept = strlen(keyword);
			n_escaped = strspn(next + n_kept, "+*");
		} else if (strncmp(next, "()", 2) == 0) {
			n_kept = 0;
			n_escaped = 2;
		}
		end = mempcpy(end, next, n_kept);
		for (next += n_kept; n_escaped--; *end++ = *next++)
			*end++ = '\\';
	}
	*end = '\0';
	return regex;
}

bool pattern_spells_out(const char *pattern)
{
	return strstr(pattern, " \\(") || strstr(pattern, "_\\[");
}
