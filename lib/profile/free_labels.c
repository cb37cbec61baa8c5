#include "profile/free_labels.h"

#include "base/buffer.h"
#include "profile/selector.h"

static int compare_first_keys(const char *a, const char *b)
{
	size_t a_length = strcspn(a, "=\n"), b_length = strcspn(b, "=\n");
	return memcmp(a, b, MIN(a_length, b_length)) ?: COMPARE(a_length, b_length);
}

/* Takes the first line off *@lines, and puts it in @text unless that is NULL. */
static void move_line(const char **lines, struct buffer *text)
{
	struct sized_string line;
	next_in_list(lines, &line);
	if (!text)
		return;
	put_text(text, text->bytes.n ? "\n" : "");
	put_raw(text, line.text, line.length);
}

int profile_add_labels_with(struct profile *profile, struct profile_labels labels,
			    const char *lines)
{
	CLEANUP(buffer_release) struct buffer text = { 0 };
	for (const char *old = profile_string(profile, labels.extra); *old || *lines;) {
		int order = !*old ? 1 : !*lines ? -1 : compare_first_keys(old, lines);
		move_line(order > 0 ? &lines : &old, order ? &text : NULL);
	}
	int extra = string_table_add_buffer(&profile->strings, &text);
	labels.extra = extra;
	return extra < 0 ? extra : profile_add_labels(profile, &labels);
}

const char *find_id_keys(const char *lines)
{
	const char *line = strstr(lines, "\n" IDS_KEY "=");
	return line ? strchr(line, '=') + 1 : NULL;
}

bool id_keys_have(const char *ids, struct sized_string key)
{
	for (size_t length; (length = strcspn(ids, " \n")); ids += length + (ids[length] == ' '))
		if (is_string(key, ids, length))
			return true;
	return false;
}

bool has_optional_lines(const char *lines)
{
	return strstr(lines, ARGUMENTS_KEY "=") || strstr(lines, IDS_KEY "=");
}

enum line_fate {
	LINE_KEPT,
	LINE_SUMMED,
	LINE_LEFT_OUT,
};

static enum line_fate judge_line(const struct selector *selector, struct label_line label,
				 const char *ids)
{
	const char *key = label.key.text;
	if (same_key(key, ARGUMENTS_KEY))
		return selector_names_arguments(selector) ? LINE_KEPT : LINE_LEFT_OUT;
	if (same_key(key, IDS_KEY))
		return selector->is_for_store ? LINE_KEPT : LINE_LEFT_OUT;
	if (!ids || !id_keys_have(ids, label.key) || selector_needs_key(selector, key))
		return LINE_KEPT;
	if (selector->detail & DETAIL_THREADS &&
	    !is_string(label.value, OTHER_NAME, strlen(OTHER_NAME)))
		return LINE_KEPT;
	return selector->is_for_store ? LINE_SUMMED : LINE_LEFT_OUT;
}

int profile_add_wanted_lines(struct profile *profile, const char *lines,
			     const struct selector *selector)
{
	CLEANUP(buffer_release) struct buffer text = { 0 };
	const char *ids = find_id_keys(lines);
	struct label_line label;
	for (const char *next = lines; next_label(&next, &label);) {
		enum line_fate fate = judge_line(selector, label, ids);
		move_line(&lines, fate == LINE_LEFT_OUT ? NULL : &text);
		if (fate == LINE_SUMMED && !text.failed) {
			text.bytes.n -= label.value.length;
			put_text(&text, OTHER_NAME);
		}
	}
	return string_table_add_buffer(&profile->strings, &text);
}
