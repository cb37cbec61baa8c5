#include "fleet/series_labels.h"

#include <ctype.h>

#include "format/otlp/labels.h"
#include "profile/free_labels.h"
#include "profile/selector.h"
#include "profile/waiting.h"

/* As Prometheus renames a label that it has set itself. */
#define PREFIX "exported_"

enum {
	MAX_KEY_BYTES = 255,
	NAME_SIZE = sizeof(PREFIX) + MAX_KEY_BYTES,
	MAX_VALUE_BYTES = 512,
};

enum rank {
	RANK_PROFD,
	RANK_REQUEST,
	RANK_PROCESS,
	N_RANKS,
};

struct chooser {
	struct buffer *out;
	const char *lines;
	const struct key_style *style;
	const struct host_identity *identity;
	unsigned room;
	unsigned n_names; /* that have been given */
	char (*names)[NAME_SIZE];
};

static bool is_allowed(char c, const char *marks)
{
	return isascii(c) && (isalnum(c) || strchr(marks, c));
}

bool is_label_key(struct sized_string key, const char *marks)
{
	for (size_t i = 0; i < key.length; i++)
		if (!is_allowed(key.text[i], marks))
			return false;
	return key.length && key.length <= MAX_KEY_BYTES && isalpha(key.text[0]);
}

/* A sample does not say where a label came from, but a process's context has only these keys. */
static enum rank rank_of(const char *line)
{
	if (same_key(line, WAIT_KEY) || same_key(line, ARGUMENTS_KEY))
		return RANK_PROFD;
	bool is_of_process = strncmp(line, "service.", strlen("service.")) == 0 ||
			     strncmp(line, "deployment.", strlen("deployment.")) == 0;
	return is_of_process ? RANK_PROCESS : RANK_REQUEST;
}

/* The id of a trace would make a series of every request. */
static bool is_wanted(const struct chooser *chooser, struct label_line label, const char *name)
{
	const char *service_key = chooser->style->service_key;
	return label.value.length && !is_link_key(sized(name)) &&
	       !host_has_label(chooser->identity, label.key) &&
	       !(service_key && same_key(label.key.text, service_key));
}

/* Whether a label but @label has @name, or was given it. */
static bool is_taken(const struct chooser *chooser, struct label_line label, const char *name)
{
	struct label_line other;
	for (const char *lines = chooser->lines; next_label(&lines, &other);)
		if (other.key.text != label.key.text && same_key(other.key.text, name))
			return true;
	for (unsigned i = 0; i < chooser->n_names; i++)
		if (strcmp(chooser->names[i], name) == 0)
			return true;
	return host_has_label(chooser->identity, sized(name)) ||
	       find_label_field(label_fields, name) || strcmp(name, "service_name") == 0;
}

/* False if it should go, and cannot. */
static bool put_label(struct chooser *chooser, struct label_line label)
{
	char prefixed[NAME_SIZE] = PREFIX, *name = prefixed + strlen(PREFIX);
	for (size_t i = 0; i < MIN(label.key.length, MAX_KEY_BYTES); i++)
		name[i] = is_allowed(label.key.text[i], chooser->style->marks) ? label.key.text[i]
									       : '_';
	if (!is_wanted(chooser, label, name))
		return true;
	if (!isalpha(*name) || is_taken(chooser, label, name))
		name = prefixed;
	if (chooser->n_names == chooser->room ||
	    (name == prefixed && is_taken(chooser, label, name)))
		return false;
	put_raw(chooser->out, "\n", chooser->n_names > 0);
	memcpy(chooser->names[chooser->n_names++], name, strlen(name) + 1);
	put_text(chooser->out, name);
	put_raw(chooser->out, label.value.text - 1, 1 + MIN(label.value.length, MAX_VALUE_BYTES));
	return true;
}

bool put_series_labels(struct buffer *out, const char *lines, unsigned room,
		       const struct key_style *style, const struct host_identity *identity)
{
	char names[MAX_SERIES_LABELS][NAME_SIZE];
	struct chooser chooser = { out, lines, style, identity, MIN(room, MAX_SERIES_LABELS),
				   0,	names };
	bool has_lost = false;
	for (enum rank rank = 0; rank < N_RANKS; rank++) {
		struct label_line label;
		for (const char *rest = lines; next_label(&rest, &label);)
			has_lost |= rank_of(label.key.text) == rank && !put_label(&chooser, label);
	}
	return has_lost;
}
