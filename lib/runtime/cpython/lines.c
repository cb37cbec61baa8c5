#include "runtime/cpython/lines.h"

#include "abi/python_layout.h"
#include "abi/runtime_record.h"

/* Up to 3.9: pairs of how many bytes later a line begins, and by how much it differs. */
static uint32_t find_in_starts(struct reader lines, uint32_t line, uint32_t position)
{
	for (uint32_t start = 0; reader_left(&lines) >= 2;) {
		start += reader_uint(&lines, 1);
		if (start > position)
			break;
		line += (int8_t)reader_uint(&lines, 1);
	}
	return line;
}

/* 3.10: pairs of a range's size in bytes, and by how much its line differs. */
static uint32_t find_in_ranges(struct reader lines, uint32_t line, uint32_t position)
{
	for (uint32_t end = 0; reader_left(&lines) >= 2;) {
		end += reader_uint(&lines, 1);
		int8_t change = (int8_t)reader_uint(&lines, 1);
		line += change == INT8_MIN ? 0 : change;
		if (position < end / 2)
			return line;
	}
	return 0;
}

/* Six bits a byte, lowest first, and the sign in the lowest of all. */
static uint32_t read_line_change(struct reader *lines)
{
	uint32_t value = 0, byte = 0x40;
	for (unsigned shift = 0; (byte & 0x40) && shift < 32; shift += 6) {
		byte = reader_uint(lines, 1);
		value |= (byte & 0x3f) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11. Only the first byte of an entry has its top bit set. It holds the form and a length.
 */
static uint32_t find_in_locations(struct reader lines, uint32_t first_line, uint32_t position)
{
	enum {
		FORM_SAME_LINE = 10,
		FORM_TWO_LINES_ON = 12,
		FORM_NO_LINE = 15,
	};
	for (uint32_t line = first_line, end = 0; reader_left(&lines);) {
		unsigned byte = reader_uint(&lines, 1), form = byte >> 3 & 0xf;
		if (!(byte & 0x80))
			continue;
		if (form > FORM_SAME_LINE && form <= FORM_TWO_LINES_ON)
			line += form - FORM_SAME_LINE;
		else if (form > FORM_TWO_LINES_ON && form != FORM_NO_LINE)
			line += read_line_change(&lines);
		end += (byte & 7) + 1;
		/* An instruction with no line of its own does the work of the one before. */
		if (position < end)
			return lines.failed ? 0 : line ?: first_line;
	}
	return 0;
}

uint32_t cpython_find_line(struct reader lines, uint32_t first_line, uint32_t position)
{
	if (position == POSITION_UNKNOWN)
		return first_line;
	enum python_lines_form form = position >> PYTHON_LINES_FORM_SHIFT;
	uint32_t index = position % (1U << PYTHON_LINES_FORM_SHIFT);
	uint32_t line = form == PYTHON_LINE_STARTS   ? find_in_starts(lines, first_line, index)
			: form == PYTHON_LINE_RANGES ? find_in_ranges(lines, first_line, index)
						     : find_in_locations(lines, first_line, index);
	return line > INT32_MAX ? 0 : line;
}
