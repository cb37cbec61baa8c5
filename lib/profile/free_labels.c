#include "profile/free_labels.h"

#include "base/buffer.h"
#include "profile/string_list.h"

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

int profile_add_lines_without(struct profile *profile, const char *lines, const char *key)
{
	CLEANUP(buffer_release) struct buffer text = { 0 };
	while (*lines)
		move_line(&lines, compare_first_keys(lines, key) ? &text : NULL);
	return string_table_add_buffer(&profile->strings, &text);
}
