#include "debuginfo/source_check.h"

#include <ctype.h>

static bool is_path(const struct source_map *map, uint32_t file, const char *path)
{
	return strcmp(string_table_get(&map->strings, file), path) == 0;
}

enum checksum_verdict check_source_checksum(const struct source_map *map, const char *path,
					    const struct source_text *text)
{
	enum checksum_verdict verdict = CHECKSUM_ABSENT;
	for (size_t i = 0; i < map->digests.n && verdict != CHECKSUM_DIFFERS; i++)
		if (is_path(map, map->digests.items[i].file, path))
			verdict = source_text_has_md5(text, map->digests.items[i].md5)
					  ? CHECKSUM_AGREES
					  : CHECKSUM_DIFFERS;
	return verdict;
}

static bool is_in_word(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

static bool fits_column(const struct source_map *map, struct source_position position,
			const char *path, const struct source_text *text)
{
	if (position.column <= 1 || position.line - 1 >= text->lines.n ||
	    !is_path(map, position.file, path))
		return true;
	const char *line = text->lines.items[position.line - 1];
	for (size_t i = 0; i < position.column - 1; i++)
		/* Compilers count anything but ASCII in different ways. */
		if (!line[i] || !isascii(line[i]))
			return line[i];
	const char *at = line + position.column - 1;
	if (!*at || isspace((unsigned char)*at))
		return !isspace((unsigned char)at[-1]);
	return !is_in_word(at[-1]) || !is_in_word(at[0]) || !is_in_word(at[1]);
}

bool source_fits_columns(const struct source_map *map, const char *path,
			 const struct source_text *text)
{
	bool fits = true;
	for (size_t i = 0; fits && i < map->places.n; i++)
		fits = fits_column(map, map->places.items[i].position, path, text);
	for (size_t i = 0; fits && i < map->scopes.n; i++)
		fits = fits_column(map, map->scopes.items[i].call, path, text);
	return fits;
}
