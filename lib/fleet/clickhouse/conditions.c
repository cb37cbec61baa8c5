#include "fleet/clickhouse/conditions.h"

#include "analysis/functions/function_set.h"
#include "base/clock.h"
#include "fleet/host_identity.h"

#define GLOB_MARKS "*?["
#define VALUE_OF(key) "arrayFirst((v, k) -> k = '" key "', label_values, label_keys)"
#define CONTAINER_NAME VALUE_OF("container_name")
#define SHORT_NAME                                                   \
	"concat(empty(" VALUE_OF("pod") ") ? '' : concat(" VALUE_OF( \
		"namespace") ", '/', " VALUE_OF("pod") ", '/'), " CONTAINER_NAME ")"
#define NOTHING "[^\\s\\S]"

enum {
	MAX_SPELT_DIRECTORIES = 4,
	MAX_WINDOW_S = 3600,
};

#define AT(member) offsetof(struct profile_labels, member)

const struct label_field label_columns[] = {
	{ "pid", true, AT(pid) },
	{ "uid", true, AT(uid) },
	{ "comm", false, AT(comm) },
	{ "unit", false, AT(unit) },
	{ "cgroup", false, AT(cgroup) },
	{ "container", false, AT(container) },
	{ 0 },
};

uint32_t seconds_of(int64_t time_ns)
{
	return MIN(MAX(time_ns / NS_PER_S, 0), INT32_MAX);
}

void add_starts(struct statement *statement, struct time_range starts)
{
	statement_add(statement, " start >= toDateTime(%u) AND start <= toDateTime(%u)",
		      seconds_of(starts.start_ns), seconds_of(starts.end_ns - 1));
}

/* A window's length is known only after FINAL has chosen. */
void add_windows_in(struct statement *statement, struct time_range range)
{
	statement_add(statement, " FROM windows FINAL WHERE");
	add_starts(statement,
		   (struct time_range){ range.start_ns - MAX_WINDOW_S * NS_PER_S, range.end_ns });
	statement_add(statement, " AND seconds > 0 AND toUInt32(start) + seconds > %u",
		      seconds_of(range.start_ns));
}

static void put_literal(struct buffer *pattern, const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (strchr("\\.+*?()|[]{}^$", text[i]))
			put_text(pattern, "\\");
		put_raw(pattern, &text[i], 1);
	}
}

/* Returns how much of @glob, which starts with '[', it took; 0 if that opens no set. */
static size_t put_set(struct buffer *pattern, const char *glob)
{
	bool is_negated = glob[1] == '!' || glob[1] == '^';
	const char *first = glob + 1 + is_negated, *end = *first ? strchr(first + 1, ']') : NULL;
	if (!end)
		return 0;
	put_text(pattern, is_negated ? "[^" : "[");
	put_literal(pattern, first, end - first);
	put_text(pattern, "]");
	return end + 1 - glob;
}

/* The writers of one alternative. They match as those of profile/selector.c do. */
typedef void pattern_writer(struct buffer *pattern, const char *text);

static void put_glob(struct buffer *pattern, const char *glob)
{
	put_text(pattern, "^");
	for (size_t taken; *glob; glob += taken ?: 1) {
		taken = *glob == '[' ? put_set(pattern, glob) : 0;
		if (*glob == '*' || *glob == '?')
			put_text(pattern, *glob == '*' ? ".*" : ".");
		else if (!taken)
			put_literal(pattern, glob, 1);
	}
	put_text(pattern, "$");
}

static void put_unit(struct buffer *pattern, const char *unit)
{
	put_glob(pattern, unit);
	put_text(pattern, "|^");
	put_literal(pattern, unit, strlen(unit));
	put_text(pattern, "\\.service$");
}

static void put_cgroup(struct buffer *pattern, const char *path)
{
	path += strspn(path, "/");
	size_t length = strlen(path);
	while (length && path[length - 1] == '/')
		length--;
	put_text(pattern, "^/*");
	put_literal(pattern, path, length);
	put_text(pattern, length ? "(/|$)" : "");
}

static void put_container(struct buffer *pattern, const char *prefix)
{
	put_text(pattern, "(?i)^");
	put_literal(pattern, prefix, strlen(prefix));
}

static void put_named_container(struct buffer *pattern, const char *prefix)
{
	if (is_short_word(prefix))
		put_text(pattern, NOTHING);
	else
		put_container(pattern, prefix);
}

static void put_short_name(struct buffer *pattern, const char *glob)
{
	if (strchr(glob, '/'))
		put_glob(pattern, glob);
	else
		put_text(pattern, NOTHING);
}

static void add_match(struct statement *statement, const char *column,
		      const selector_strings *texts, pattern_writer *write)
{
	CLEANUP(buffer_release) struct buffer pattern = { 0 };
	ARRAY_FOR_EACH(text, texts) {
		put_text(&pattern, "(?:");
		write(&pattern, *text);
		put_text(&pattern, ")|");
	}
	/*
	 * This matches nothing. With an alternative at the top, ClickHouse leaves the pattern to
	 * RE2, and does not first look for a substring that old releases pick wrongly.
	 */
	put_text(&pattern, NOTHING);

	struct value_table *table = statement_add_table(statement, OF_STRINGS);
	put_sized_string(&table->rows, (const char *)pattern.bytes.items, pattern.bytes.n);
	table->rows.failed |= pattern.failed;
	statement_add(statement, "match(%s, (SELECT value FROM %s))", column, table->name);
}

static void add_pattern_condition(struct statement *statement, const char *column,
				  const selector_strings *texts, pattern_writer *write)
{
	if (!texts->n)
		return;
	statement_add(statement, " AND ");
	add_match(statement, column, texts, write);
}

static void add_container_condition(struct statement *statement, const selector_strings *wanted)
{
	if (!wanted->n)
		return;
	statement_add(statement, " AND (empty(" CONTAINER_NAME ") ? ");
	add_match(statement, "container", wanted, put_container);
	statement_add(statement, " : (");
	add_match(statement, "container", wanted, put_named_container);
	statement_add(statement, " OR ");
	add_match(statement, CONTAINER_NAME, wanted, put_glob);
	statement_add(statement, " OR ");
	add_match(statement, SHORT_NAME, wanted, put_short_name);
	statement_add(statement, "))");
}

/* Gives the rows of the values that pass. */
static struct buffer *add_list_condition(struct statement *statement, const char *expression)
{
	struct value_table *table = statement_add_table(statement, OF_STRINGS);
	statement_add(statement, " AND %s IN %s", expression, table->name);
	return &table->rows;
}

void add_host_condition(struct statement *statement, const selector_strings *hosts)
{
	bool has_glob = false;
	ARRAY_FOR_EACH(host, hosts)
		has_glob |= strpbrk(*host, GLOB_MARKS) != NULL;
	if (has_glob) {
		add_pattern_condition(statement, "host", hosts, put_glob);
	} else if (hosts->n) {
		/* This one can use the index. */
		struct buffer *rows = add_list_condition(statement, "host");
		ARRAY_FOR_EACH(host, hosts)
			put_string(rows, *host);
	}
}

void add_label_value(struct statement *statement, const char *key, size_t length)
{
	struct value_table *table = statement_add_table(statement, OF_STRINGS);
	put_sized_string(&table->rows, key, length);
	statement_add(statement, "arrayFirst((v, k) -> k IN %s, label_values, label_keys)",
		      table->name);
}

static bool is_first_of_its_key(const selector_strings *pairs, size_t index)
{
	for (size_t i = 0; i < index; i++)
		if (same_key(pairs->items[i], pairs->items[index]))
			return false;
	return true;
}

/* Any of the values that @pairs give for the key of @pair passes. */
static void add_pair_condition(struct statement *statement, const selector_strings *pairs,
			       const char *pair)
{
	const struct label_field *column = find_label_field(label_columns, pair);
	statement_add(statement, " AND ");
	if (column || same_key(HOST_LABEL, pair))
		statement_add(statement, "toString(%s)", column ? column->name : "host");
	else
		add_label_value(statement, pair, strcspn(pair, "="));

	struct value_table *table = statement_add_table(statement, OF_STRINGS);
	statement_add(statement, " IN %s", table->name);
	ARRAY_FOR_EACH(other, pairs)
		if (same_key(*other, pair) && strchr(*other, '='))
			put_string(&table->rows, strchr(*other, '=') + 1);
}

static bool names_work(const selector_strings *patterns)
{
	ARRAY_FOR_EACH(text, patterns)
		if (is_work_name(*text))
			return true;
	return false;
}

const char *fleet_question_problem(const struct fleet_question *question)
{
	const struct selector *selector = question->selector;
	struct selector bare = *selector;
	bare.detail = 0;
	if (selector_needs_threads(&bare))
		return "a fleet keeps no threads and no CPU numbers; ask the host itself";
	if (names_work(&question->patterns.focus) || names_work(&question->patterns.ignore))
		return "a fleet's patterns see only real frames; peek shows a runtime's work, and --frames all its functions";
	size_t n_keys = 0;
	for (size_t i = 0; i < selector->labels.n && n_keys <= MAX_FLEET_KEYS; i++)
		n_keys += is_first_of_its_key(&selector->labels, i);
	return MAX(n_keys, question->n_keys) > MAX_FLEET_KEYS
		       ? "a fleet can be asked about at most 16 labels at once"
		       : NULL;
}

static void add_event_condition(struct statement *statement, const struct selector *selector)
{
	/* A level would be summed over the windows like the rest. */
	if (!selector->event) {
		statement_add(statement, " AND weight_unit != %d", UNIT_HELD_BYTES);
		return;
	}
	struct buffer *rows = add_list_condition(statement, "event");
	bool is_wall = selector_names_event(selector, EVENT_WALL);
	put_string(rows, is_wall ? EVENT_CPU : selector->event);
	if (is_wall)
		put_string(rows, EVENT_OFF_CPU);
}

void add_label_conditions(struct statement *statement, const struct selector *selector)
{
	add_event_condition(statement, selector);

	struct buffer *rows =
		selector->pids.n ? add_list_condition(statement, "toString(pid)") : NULL;
	for (size_t i = 0; rows && i < selector->pids.n; i++) {
		char number[16];
		snprintf(number, sizeof(number), "%u", selector->pids.items[i]);
		put_string(rows, number);
	}
	rows = selector->comms.n ? add_list_condition(statement, "comm") : NULL;
	for (size_t i = 0; rows && i < selector->comms.n; i++) {
		const char *comm = selector->comms.items[i];
		put_string(rows, comm);
		put_sized_string(rows, comm, strnlen(comm, MAX_COMM_LENGTH));
	}

	if (selector->units.n)
		statement_add(statement, " AND notEmpty(unit)");
	add_pattern_condition(statement, "unit", &selector->units, put_unit);
	add_pattern_condition(statement, "cgroup", &selector->cgroups, put_cgroup);
	add_container_condition(statement, &selector->containers);
	for (size_t i = 0; i < selector->labels.n; i++)
		if (is_first_of_its_key(&selector->labels, i))
			add_pair_condition(statement, &selector->labels, selector->labels.items[i]);
}

static void put_function(struct buffer *pattern, const char *text)
{
	put_text(pattern, "^");
	put_literal(pattern, text, strlen(text));
	put_text(pattern, pattern_is_only_a_name(text) ? "$" : "$|");
	CLEANUP(free) char *regex = pattern_regex(text);
	pattern->failed |= !regex;
	put_text(pattern, pattern_is_only_a_name(text) || !regex ? "" : regex);
}

/* What reports may call a frame. How much of a path they show is not known until they are made. */
static void add_spellings(struct statement *statement, const selector_strings *patterns)
{
	bool has_path = false;
	ARRAY_FOR_EACH(text, patterns)
		has_path |= pattern_spells_out(*text) || strstr(*text, " (") || strchr(*text, '/');
	statement_add(statement, "[name");
	for (int n = 0; n < (has_path ? MAX_SPELT_DIRECTORIES + 1 : 1); n++) {
		statement_add(
			statement,
			", kind = %d OR bitAnd(flags, %d) != 0 ? concat(name, ' (', extract(source, '(?:[^/]*/){0,%d}[^/]*$'), ')') : name",
			FRAME_INTERPRETED, FRAME_OWN_SOURCE, n);
		if (has_path)
			statement_add(
				statement,
				", concat(name, ' (', extract(file, '(?:[^/]*/){0,%d}[^/]*$'), ')')",
				n);
	}
	if (has_path)
		statement_add(statement,
			      ", concat(name, ' (', extract(file, '[^/]*$'), ':', source, ')')");
	statement_add(statement, "]");
}

static void add_stack_condition(struct statement *statement, const char *operator,
				const selector_strings * patterns, unsigned first_day)
{
	if (!patterns->n)
		return;
	statement_add(
		statement,
		" AND stack GLOBAL %s (SELECT DISTINCT id FROM stacks ARRAY JOIN frame_ids AS frame"
		" PREWHERE toUInt16(last_used) >= %u"
		" WHERE frame GLOBAL IN (SELECT id FROM frames ARRAY JOIN ",
		operator, first_day);
	add_spellings(statement, patterns);
	statement_add(statement, " AS spelling WHERE ");
	add_match(statement, "spelling", patterns, put_function);
	statement_add(statement, "))");
}

void add_stack_conditions(struct statement *statement, const struct patterns *patterns,
			  unsigned first_day)
{
	add_stack_condition(statement, "IN", &patterns->focus, first_day);
	add_stack_condition(statement, "NOT IN", &patterns->ignore, first_day);
}
