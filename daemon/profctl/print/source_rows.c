#include "profctl/print/source_rows.h"

const char *section_title(const json_t *section)
{
	return json_string_value(json_object_get(section, "source")) ?:
	       json_string_value(json_object_get(section, "file")) ?: "[no file]";
}

struct row_text annotation_row_text(const json_t *row)
{
	struct row_text result = { "-", string_field(row, "text") };
	if (*string_field(row, "address"))
		snprintf(result.place, sizeof(result.place), "%s", string_field(row, "address"));
	else if (count_field(row, "line"))
		snprintf(result.place, sizeof(result.place), "%ju",
			 (uintmax_t)count_field(row, "line"));
	return result;
}

bool follows_gap(const json_t *rows, size_t index)
{
	const json_t *row = json_array_get(rows, index);
	return index && !*string_field(row, "address") &&
	       count_field(row, "line") > count_field(json_array_get(rows, index - 1), "line") + 1;
}
