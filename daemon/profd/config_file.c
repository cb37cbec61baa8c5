#include "profd/config_file.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "profd/log.h"

#define MAX_CONFIG_BYTES (1 * MIB)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

enum {
	MAX_FAULTS_SHOWN = 20
};

/* Text that was pasted from a page has them, and in a message they would look like spaces. */
static void replace_no_break_spaces(char *text)
{
	while ((text = strstr(text, NO_BREAK_SPACE)))
		memset(text, ' ', strlen(NO_BREAK_SPACE));
}

static char *trim(char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);)
		*--end = '\0';
	return text;
}

static bool is_comment_mark(char c)
{
	return c == '#' || c == ';';
}

/* Takes off quotes, and a comment after a space. */
static char *bare_value(char *value)
{
	char *quote = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
	const char *rest = quote ? quote + 1 + strspn(quote + 1, " \t") : NULL;
	if (rest && (!*rest || is_comment_mark(*rest))) {
		*quote = '\0';
		return value + 1;
	}
	for (char *c = value; *c; c++) {
		if (is_comment_mark(*c) && (c == value || isspace((unsigned char)c[-1]))) {
			*c = '\0';
			break;
		}
	}
	return trim(value);
}

static bool parse_line(char *line, const char *path, unsigned number, struct settings *settings)
{
	if (!*line || is_comment_mark(*line) || strcasecmp(line, "[profd]") == 0)
		return true;
	char *value = line;
	const char *key = trim(strsep(&value, "="));
	if (!value) {
		log_message("%s:%u: expected 'key = value', but found '%.80s'", path, number, key);
		return false;
	}
	const struct setting *setting = setting_find(key);
	if (!setting || setting->is_option_only) {
		log_message("%s:%u: unknown key '%.80s'; see profd.conf(5)", path, number, key);
		return false;
	}
	value = bare_value(trim(value));
	if (!setting->parse(settings, value)) {
		log_message("%s:%u: %s is '%.80s', but must be %s", path, number, setting->name,
			    value, setting->expected);
		return false;
	}
	return true;
}

int config_parse(FILE *file, const char *path, struct settings *settings)
{
	CLEANUP(free) char *text = calloc(1, MAX_CONFIG_BYTES + 2);
	size_t size = text ? fread(text, 1, MAX_CONFIG_BYTES + 1, file) : 0;
	if (!text || ferror(file))
		return log_error(-errno, "cannot read %s", path);
	if (size > MAX_CONFIG_BYTES || strlen(text) != size) {
		log_message("%s: %s", path,
			    size > MAX_CONFIG_BYTES ? "it is larger than the limit of 1 MiB"
						    : "it holds NUL bytes; save it as UTF-8");
		return -EINVAL;
	}

	replace_no_break_spaces(text);
	char *line = text + (strncmp(text, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0);
	unsigned n_faults = 0;
	for (unsigned number = 1; *line && n_faults < MAX_FAULTS_SHOWN; number++) {
		char *end = line + strcspn(line, "\r\n");
		char *next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
		*end = '\0';
		n_faults += !parse_line(trim(line), path, number, settings);
		line = next;
	}
	return n_faults ? -EINVAL : 0;
}
