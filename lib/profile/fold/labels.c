#include "profile/fold/labels.h"

#include <signal.h>

#include "profile/fold/stacks.h"
#include "profile/selector.h"
#include "profile/waiting.h"

/* Each "key=value" line, and for each key "key=[other]", which is scored as all its values. */
struct values {
	struct string_table lines;
	ARRAY(float) scores;
	struct buffer scratch, text;
};

static void values_release_cleanup(struct values *values)
{
	string_table_release(&values->lines);
	ARRAY_RELEASE(&values->scores);
	buffer_release_cleanup(&values->scratch);
	buffer_release_cleanup(&values->text);
}

static int find_line(struct values *values, const char *line, size_t length)
{
	return PUSH_IF_NEW(&values->scores, string_table_add(&values->lines, line, length), 0);
}

static int find_key(struct values *values, const char *line)
{
	struct buffer *other = &values->scratch;
	other->bytes.n = 0;
	put_raw(other, line, strcspn(line, "=\n"));
	put_text(other, "=" OTHER_NAME);
	return PUSH_IF_NEW(&values->scores, string_table_add_buffer(&values->lines, other), 0);
}

/* Whether @line tells how a process ended, and so is one of a few. */
static bool is_ending(const char *line)
{
	const char *value = line + strcspn(line, "=\n");
	size_t length = strcspn(value, "\n");
	if (same_key(line, "status"))
		return length <= 4 && strspn(value, "=0123456789") == length;
	for (int number = 1; same_key(line, "signal") && length && number < NSIG; number++)
		if (is_string(sized(sigabbrev_np(number) ?: ""), value + 1, length - 1))
			return true;
	return false;
}

/* Reports tell idle threads by the first. Of the second, the rarest matter most. */
static bool is_never_folded(const char *line)
{
	return same_key(line, WAIT_KEY) || is_ending(line);
}

static int score_lines(struct values *values, const char *lines, float score)
{
	for (size_t length; *lines; lines += length + !!lines[length]) {
		length = strcspn(lines, "\n");
		if (is_never_folded(lines))
			continue;
		int key = find_key(values, lines), line = find_line(values, lines, length);
		if (key < 0 || line < 0)
			return -ENOMEM;
		values->scores.items[key] += score;
		values->scores.items[line] += line == key ? 0 : score;
	}
	return 0;
}

/* Returns the id of what is left of the string @id. */
static int rewrite_lines(struct values *values, struct profile *profile, uint32_t id)
{
	const char *lines = profile_string(profile, id);
	struct buffer *text = &values->text;
	text->bytes.n = 0;
	for (size_t length; *lines; lines += length + !!lines[length]) {
		length = strcspn(lines, "\n");
		if (is_never_folded(lines)) {
			put_text(text, text->bytes.n ? "\n" : "");
			put_raw(text, lines, length);
			continue;
		}
		int line = find_line(values, lines, length);
		if (line >= 0 && !values->scores.items[line])
			line = find_key(values, lines);
		if (line < 0)
			return line;
		if (!values->scores.items[line])
			continue;
		put_text(text, text->bytes.n ? "\n" : "");
		put_text(text, string_table_get(&values->lines, line));
	}
	return string_table_add_buffer(&profile->strings, text);
}

int fold_label_values(struct profile *profile, size_t n_values)
{
	size_t n_labels = profile->labels.n;
	CLEANUP(values_release) struct values values = { 0 };
	CLEANUP(free) float *counts = count_by_labels(profile, false);
	CLEANUP(free) uint32_t *new_ids = calloc(n_labels, sizeof(*new_ids));
	if (!counts || !new_ids)
		return -ENOMEM;
	for (size_t id = 0; id < n_labels; id++)
		if (score_lines(&values, profile_string(profile, profile->labels.items[id].extra),
				counts[id]) < 0)
			return -ENOMEM;
	if (values.scores.n <= n_values)
		return 0;
	keep_highest(values.scores.items, values.scores.n, n_values);

	for (size_t id = 0; id < n_labels; id++) {
		struct profile_labels labels = profile->labels.items[id];
		int extra = rewrite_lines(&values, profile, labels.extra);
		labels.extra = extra;
		int new_id = extra < 0 ? extra : profile_add_labels(profile, &labels);
		if (new_id < 0)
			return new_id;
		new_ids[id] = new_id;
	}
	ARRAY_FOR_EACH(sample, &profile->samples) {
		profile->losses |=
			new_ids[sample->labels] != sample->labels ? PROFILE_FOLDED_LABELS : 0;
		sample->labels = new_ids[sample->labels];
	}
	return 1;
}

enum owner_part {
	PART_THREAD = 1 << 0,
	PART_PID = 1 << 1,
	PART_CGROUP = 1 << 2,
	PART_UNIT = 1 << 3, /* with a container's names */
	PART_COMM = 1 << 4, /* with the program */
	PART_PARENT = 1 << 5,
	PARTS_BUT_NAMES = PART_THREAD | PART_PID | PART_CGROUP | PART_PARENT,
};

/* What may be left out, mildest first. */
static const unsigned omissions[] = {
	PART_THREAD,
	PART_THREAD | PART_PID,
	PART_THREAD | PART_PID | PART_CGROUP,
	PARTS_BUT_NAMES,
	PARTS_BUT_NAMES | PART_UNIT,
	PARTS_BUT_NAMES | PART_COMM,
	PARTS_BUT_NAMES | PART_UNIT | PART_COMM,
};

static struct profile_labels without(struct profile_labels labels, unsigned parts, uint32_t other)
{
	if (parts & PART_THREAD)
		labels.tid = labels.thread = 0;
	/* A level needs its pid, for a later snapshot to replace it. */
	if (parts & PART_PID && !(labels.flags & LABELS_LEVEL)) {
		labels.pid = 0;
		labels.flags |= LABELS_POOLED;
	}
	if (parts & PART_CGROUP) {
		labels.cgroup = labels.cgroup ? other : 0;
		labels.container = labels.container ? other : 0;
	}
	if (parts & PART_UNIT) {
		labels.unit = labels.unit ? other : 0;
		labels.container_name = labels.container_name ? other : 0;
		labels.pod = labels.pod ? other : 0;
		labels.namespace = labels.namespace ? other : 0;
	}
	if (parts & PART_PARENT && labels.parent)
		labels.parent = other;
	if (parts & PART_COMM) {
		labels.comm = other;
		labels.program = labels.program ? other : 0;
	}
	return labels;
}

/* Leaves out those that have a score in @kept. */
static int count_without(const struct profile *profile, const float *kept, unsigned parts)
{
	INTERNED(struct profile_labels) distinct = { 0 };
	int id = 0;
	for (size_t i = 1; id >= 0 && i < profile->labels.n; i++) {
		struct profile_labels labels = without(profile->labels.items[i], parts, UINT32_MAX);
		labels.extra = 0;
		if (!kept || !kept[i])
			id = INTERN(&distinct, &labels);
	}
	int n = (int)distinct.n;
	INTERNED_RELEASE(&distinct);
	return id < 0 ? id : n;
}

int count_owners(const struct profile *profile)
{
	return count_without(profile, NULL, 0);
}

static int choose_omission(const struct profile *profile, const float *kept, bool may_lose_names)
{
	int before = count_without(profile, kept, 0);
	for (size_t i = 0; before > 0 && i < ARRAY_SIZE(omissions); i++) {
		if (omissions[i] & ~PARTS_BUT_NAMES && !may_lose_names)
			break;
		int after = count_without(profile, kept, omissions[i]);
		if (after < 0)
			return after;
		if (after <= (i + 1 < ARRAY_SIZE(omissions) ? before / 2 : before - 1))
			return (int)omissions[i];
	}
	return MIN(before, 0);
}

static int relabel(struct profile *profile, size_t index, unsigned parts, uint32_t other,
		   bool leaves_tally)
{
	struct profile_sample *sample = &profile->samples.items[index];
	struct profile_labels before = profile->labels.items[sample->labels],
			      after = without(before, parts, other);
	int id = profile_add_labels(profile, &after);
	if (id < 0)
		return id;
	if (before.tid)
		profile->losses |= PROFILE_NO_THREADS;
	if (parts & PART_PID)
		profile->losses |= PROFILE_POOLED_PROCESSES;
	sample->labels = id;
	if (!leaves_tally || before.flags == after.flags || before.flags & LABELS_TALLY)
		return 0;

	struct profile_sample tally = *sample;
	after.flags |= LABELS_TALLY;
	id = profile_add_labels(profile, &after);
	tally.labels = id;
	tally.stack = 0;
	return id < 0 ? id : ARRAY_PUSH(&profile->samples, tally);
}

int fold_owners(struct profile *profile, const struct owner_folding *folding)
{
	CLEANUP(free) float *kept = count_by_labels(profile, false);
	CLEANUP(free) float *tallies = count_by_labels(profile, true);
	int other = profile_add_string(profile, OTHER_NAME);
	if (!kept || !tallies || other < 0)
		return -ENOMEM;
	for (size_t id = 0; id < profile->labels.n; id++)
		kept[id] += tallies[id];
	keep_highest(kept, profile->labels.n,
		     (size_t)(folding->kept_share * (double)profile->labels.n));
	int parts = choose_omission(profile, kept, folding->may_lose_names);
	if (parts <= 0)
		return parts;
	for (size_t i = 0, n = profile->samples.n; i < n; i++)
		if (!kept[profile->samples.items[i].labels] &&
		    relabel(profile, i, parts, other, folding->leaves_tallies) < 0)
			return -ENOMEM;
	return 1;
}
