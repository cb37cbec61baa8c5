#include "profile/event_spec.h"

#include <ctype.h>
#include <linux/perf_event.h>
#include <strings.h>

#define SPACES " \t\r\n"
#define SOFTWARE(config) SOURCE_COUNTER, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config
#define HARDWARE(config) SOURCE_COUNTER, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config

enum {
	MAX_FREQUENCY_HZ = 25000,
	MAX_RAW_DIGITS = 16,
};

static const struct known_event {
	const char *names[3]; /* its own, then others that turn it on */
	enum event_source source;
	uint32_t perf_type;
	uint64_t perf_config;
} known_events[] = {
	{ { EVENT_CPU }, .source = SOURCE_TIMER },
	{ { EVENT_OFF_CPU, EVENT_WALL }, .source = SOURCE_WAITS },
	{ { EVENT_HEAP, EVENT_HEAP_ALLOC, EVENT_HEAP_LIVE }, .source = SOURCE_HEAP },
	{ { EVENT_MEMORY_GROWTH, EVENT_RESIDENT }, .source = SOURCE_GROWTH },
	{ { "page-faults", "faults" }, SOFTWARE(PAGE_FAULTS) },
	{ { "minor-faults" }, SOFTWARE(PAGE_FAULTS_MIN) },
	{ { "major-faults" }, SOFTWARE(PAGE_FAULTS_MAJ) },
	{ { "context-switches", "cs" }, SOFTWARE(CONTEXT_SWITCHES) },
	{ { "cycles", "cpu-cycles" }, HARDWARE(CPU_CYCLES) },
	{ { "instructions" }, HARDWARE(INSTRUCTIONS) },
	{ { "cache-references" }, HARDWARE(CACHE_REFERENCES) },
	{ { "cache-misses" }, HARDWARE(CACHE_MISSES) },
	{ { "branches", "branch-instructions" }, HARDWARE(BRANCH_INSTRUCTIONS) },
	{ { "branch-misses" }, HARDWARE(BRANCH_MISSES) },
};

static const char *const probe_prefixes[] = {
	[SOURCE_TRACEPOINT] = "tracepoint:",
	[SOURCE_UPROBE] = "uprobe:",
	[SOURCE_USDT] = "usdt:",
};

/* Copies the part before the next colon, or with @is_last all the rest. */
static bool take_part(const char **rest, bool is_last, char part[EVENT_NAME_SIZE])
{
	size_t length = is_last ? strlen(*rest) : strcspn(*rest, ":");
	snprintf(part, EVENT_NAME_SIZE, "%.*s", (int)length, *rest);
	*rest += length + ((*rest)[length] == ':');
	return length;
}

bool probe_name_split(const struct event_spec *spec, struct probe_name *ret)
{
	const char *rest = spec->name + strlen(probe_prefixes[spec->source]);
	ret->file[0] = ret->group[0] = '\0';
	/* A tracepoint's parts become a path. */
	if (spec->source == SOURCE_TRACEPOINT && strpbrk(rest, "/."))
		return false;
	return (spec->source == SOURCE_TRACEPOINT || take_part(&rest, false, ret->file)) &&
	       (spec->source == SOURCE_UPROBE || take_part(&rest, false, ret->group)) &&
	       take_part(&rest, true, ret->name);
}

static bool parse_amount(const char *text, uint64_t thousand, uint64_t max, uint64_t *ret)
{
	static const char prefixes[] = "kmg";
	char *end;
	uint64_t amount = strtoull(text, &end, 10), scale = 1;
	const char *prefix = *end ? strchr(prefixes, *end) : NULL;
	for (const char *step = prefixes; prefix && step <= prefix; step++)
		scale *= thousand;
	end += prefix != NULL;
	if (!isdigit((unsigned char)*text) || (*end && strcmp(end, "/") != 0) || !amount ||
	    amount > max / scale)
		return false;
	*ret = amount * scale;
	return true;
}

/* "period=N/" or "freq=N/", as perf has them. */
static bool parse_term(char *term, struct event_spec *spec)
{
	const char *key = strsep(&term, "=");
	if (!term)
		return false;
	if (spec->source == SOURCE_HEAP)
		return strcmp(key, "period") == 0 && parse_amount(term, KIB, GIB, &spec->period);
	if (spec->source != SOURCE_COUNTER)
		return false;
	if (strcmp(key, "period") == 0)
		return parse_amount(term, 1000, 1000 * GIB, &spec->period);
	return strcmp(key, "freq") == 0 &&
	       parse_amount(term, 1000, MAX_FREQUENCY_HZ, &spec->frequency_hz);
}

static bool parse_name(const char *name, struct event_spec *spec)
{
	for (const struct known_event *known = known_events;
	     known < known_events + ARRAY_SIZE(known_events); known++) {
		for (size_t i = 0; i < ARRAY_SIZE(known->names) && known->names[i]; i++) {
			if (strcmp(name, known->names[i]) != 0)
				continue;
			*spec = (struct event_spec){ .source = known->source,
						     .perf_type = known->perf_type,
						     .perf_config = known->perf_config };
			snprintf(spec->name, sizeof(spec->name), "%s", known->names[0]);
			return true;
		}
	}
	size_t n_digits = name[0] == 'r' ? strspn(name + 1, "0123456789abcdef") : 0;
	if (!n_digits || n_digits > MAX_RAW_DIGITS || name[1 + n_digits])
		return false;
	*spec = (struct event_spec){ .source = SOURCE_COUNTER,
				     .perf_type = PERF_TYPE_RAW,
				     .perf_config = strtoull(name + 1, NULL, 16) };
	snprintf(spec->name, sizeof(spec->name), "%s", name);
	return true;
}

static bool parse_event(char text[EVENT_NAME_SIZE], struct event_spec *spec)
{
	for (unsigned source = SOURCE_TRACEPOINT; source < ARRAY_SIZE(probe_prefixes); source++) {
		size_t length = strlen(probe_prefixes[source]);
		if (strncasecmp(text, probe_prefixes[source], length) != 0)
			continue;
		*spec = (struct event_spec){ .source = source };
		memcpy(text, probe_prefixes[source], length);
		memcpy(spec->name, text, EVENT_NAME_SIZE);
		return probe_name_split(spec, &(struct probe_name){ 0 });
	}
	for (char *letter = text; *letter; letter++)
		*letter = (char)(*letter == '_' ? '-' : tolower((unsigned char)*letter));
	char *term = text;
	const char *name = strsep(&term, "/");
	return parse_name(name, spec) && (!term || parse_term(term, spec));
}

/* A C++ name has commas of its own, within brackets. */
static size_t item_length(const char *text)
{
	size_t length = 0;
	for (int depth = 0; text[length] && (text[length] != ',' || depth > 0); length++)
		depth += !!strchr("(<", text[length]) - !!strchr(")>", text[length]);
	return length;
}

bool event_list_add(struct event_list *list, const char *text)
{
	do {
		text += strspn(text, SPACES);
		size_t length = item_length(text), trimmed = length;
		while (trimmed && strchr(SPACES, text[trimmed - 1]))
			trimmed--;
		char item[EVENT_NAME_SIZE] = "";
		struct event_spec spec;
		if (trimmed >= sizeof(item) || !parse_event(memcpy(item, text, trimmed), &spec))
			return false;

		size_t index = 0;
		while (index < list->n && strcmp(list->items[index].name, spec.name) != 0)
			index++;
		if (index == MAX_EVENT_SPECS)
			return false;
		list->items[index] = spec;
		list->n = MAX(list->n, index + 1);
		text += length;
	} while (*text++);
	return true;
}

void event_list_add_default(struct event_list *list, const char *name)
{
	struct event_spec spec;
	if (list->n == MAX_EVENT_SPECS || !parse_name(name, &spec) ||
	    event_list_find(list, spec.source))
		return;
	spec.is_default = true;
	list->items[list->n++] = spec;
}

void event_list_remove_defaults(struct event_list *list)
{
	/* Lists are compared as bytes. */
	while (list->items[list->n - 1].is_default)
		memset(&list->items[--list->n], 0, sizeof(list->items[0]));
}

bool event_list_has_named(const struct event_list *list)
{
	for (size_t i = 1; i < list->n; i++)
		if (!list->items[i].is_default)
			return true;
	return false;
}

const struct event_spec *event_list_find(const struct event_list *list, enum event_source source)
{
	for (uint32_t i = 0; i < list->n; i++)
		if (list->items[i].source == source)
			return &list->items[i];
	return NULL;
}
