#include "fleet/credentials.h"

#include <ctype.h>
#include <string.h>

#include "base/lines.h"
#include "base/text/escape.h"

static bool is_one_line(const char *text, bool may_have_spaces)
{
	for (const char *c = text; *c; c++)
		if (iscntrl((unsigned char)*c) || (*c == ' ' && !may_have_spaces))
			return false;
	return *text && strlen(text) <= MAX_CREDENTIALS_BYTES;
}

int credentials_read(const char *path, struct credentials *ret, struct error *error)
{
	CLEANUP(fclose) FILE *file = fopen(path, "re");
	CLEANUP(free) char *text = NULL;
	const char *problem = file ? read_lines(file, &text) : strerror(errno);
	/* Not by name, for someone may have typed the password in its place. */
	if (!text)
		return error_set(error, -EACCES, "cannot read the file of credentials: %s",
				 problem);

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

static bool appears_in(const char *word, const void *text, size_t size)
{
	return *word && size && memmem(text, size, word, strlen(word));
}

bool credentials_appear_in(const struct credentials *credentials, const void *text, size_t size)
{
	const char *space = strrchr(credentials->header, ' ');
	return appears_in(credentials->secret, text, size) ||
	       (space && appears_in(space + 1, text, size));
}
