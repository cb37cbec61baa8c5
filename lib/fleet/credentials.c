#include "fleet/credentials.h"

#include <ctype.h>
#include <string.h>

#include "base/lines.h"
#include "base/text/escape.h"
#include "base/text/typed.h"
#include "profile/string_list.h"

#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

/* A shorter value is no key, and would be found in most complaints. */
enum {
	MIN_SECRET_HEADER_BYTES = 4
};

static bool is_one_line(const char *text, bool may_have_spaces)
{
	for (const char *c = text; *c; c++)
		if (iscntrl((unsigned char)*c) || (*c == ' ' && !may_have_spaces))
			return false;
	return *text && strlen(text) <= MAX_CREDENTIALS_BYTES;
}

/* The caller frees it. NULL on failure. */
static char *read_file(const char *path, const char *what, struct error *error)
{
	CLEANUP(fclose) FILE *file = fopen(path, "re");
	char *text = NULL;
	const char *problem = file ? read_lines(file, &text) : strerror(errno);
	/* Not by name, for someone may have typed the password in its place. */
	if (!text)
		error_set(error, 0, "cannot read the file of %s: %s", what, problem);
	return text;
}

static int read_secret(const char *path, struct credentials *ret, struct error *error)
{
	CLEANUP(free) char *text = read_file(path, "credentials", error);
	if (!text)
		return -EACCES;

	const char *line = trim(text), *colon = strchr(line, ':');
	if (!is_one_line(line, colon != NULL))
		return error_set(
			error, -EINVAL,
			"%s must hold one line of at most 4096 bytes: USER:PASSWORD, or a token",
			path);
	snprintf(ret->secret, sizeof(ret->secret), "%s", colon ? colon + 1 : line);
	CLEANUP(fclose) FILE *header = fmemopen(ret->header, sizeof(ret->header), "w");
	if (!header)
		return error_no_memory(error);
	fprintf(header, "Authorization: %s %s", colon ? "Basic" : "Bearer", colon ? "" : line);
	write_base64(header, line, colon ? strlen(line) : 0);
	return 0;
}

/* Gives what is wrong with @line, or NULL. */
static const char *add_header(struct credentials *credentials, char *line)
{
	static const char *const own_names[] = { "Content-Type", "Content-Encoding",
						 "Content-Length", "Transfer-Encoding", "Expect" };
	char *value = line;
	const char *name = trim(strsep(&value, ":="));
	if (!value || !*name || name[strspn(name, NAME_LETTERS)] ||
	    !is_one_line(value = bare_value(trim(value)), true))
		return "expected NAME: VALUE, with a value of at most 4096 bytes";
	for (size_t i = 0; i < ARRAY_SIZE(own_names); i++)
		if (strcasecmp(name, own_names[i]) == 0)
			return "profd sets that header itself";
	if (*credentials->header && strcasecmp(name, "Authorization") == 0)
		return "the file of credentials sets that header already";
	size_t length = strlen(credentials->more_headers);
	size_t room = sizeof(credentials->more_headers) - length;
	return (size_t)snprintf(credentials->more_headers + length, room, "%s: %s\n", name, value) <
			       room
		       ? NULL
		       : "the headers may have 8192 bytes in all";
}

static int read_headers(const char *path, struct credentials *ret, struct error *error)
{
	CLEANUP(free) char *text = read_file(path, "headers", error);
	if (!text)
		return -EACCES;
	make_spaces_plain(text);
	unsigned number = 1;
	for (char *rest = text, *line; (line = strsep(&rest, "\n")); number++) {
		line = trim(line);
		const char *problem =
			*line && !is_comment_mark(*line) ? add_header(ret, line) : NULL;
		if (problem)
			return error_set(error, -EINVAL, "%s:%u: %s", path, number, problem);
	}
	return 0;
}

int credentials_read(const char *path, const char *headers_path, struct credentials *ret,
		     struct error *error)
{
	*ret = (struct credentials){ 0 };
	int err = path ? read_secret(path, ret, error) : 0;
	return err == 0 && headers_path ? read_headers(headers_path, ret, error) : err;
}

static bool appears_in(const char *word, const void *text, size_t size)
{
	return *word && size && memmem(text, size, word, strlen(word));
}

bool credentials_appear_in(const struct credentials *credentials, const void *text, size_t size)
{
	struct sized_string line;
	for (const char *lines = credentials->more_headers; size && next_in_list(&lines, &line);) {
		/* The last word, since a scheme such as Bearer may come before the key. */
		const char *word = (const char *)memrchr(line.text, ' ', line.length) + 1;
		size_t length = line.text + line.length - word;
		if (length >= MIN_SECRET_HEADER_BYTES && memmem(text, size, word, length))
			return true;
	}
	const char *space = strrchr(credentials->header, ' ');
	return appears_in(credentials->secret, text, size) ||
	       (space && appears_in(space + 1, text, size));
}
