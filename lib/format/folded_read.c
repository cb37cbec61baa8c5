/* Reads lines of "comm;root;...;leaf WEIGHT", however an editor or another tool has saved them. */
#include <ctype.h>

#include "format/foreign.h"
#include "format/frames.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The format does not say what its numbers measure. */
#define EVENT_FOLDED "weight"

struct span {
	const char *start;
	const char *end;
};

static struct span trim(struct span text)
{
	while (text.start < text.end && isblank((uint8_t)*text.start))
		text.start++;
	while (text.start < text.end && isblank((uint8_t)text.end[-1]))
		text.end--;
	return text;
}

/* Takes the last word off @line. False unless it is a whole number, such as 12 or 12.0. */
static bool take_weight(struct span *line, uint64_t *ret)
{
	const char *word = line->end;
	while (word > line->start && !isblank((uint8_t)word[-1]))
		word--;
	if (word == line->start || !isdigit((uint8_t)*word))
		return false;

	uint64_t weight = 0;
	const char *c = word;
	for (; c < line->end && isdigit((uint8_t)*c); c++)
		weight = weight > UINT64_MAX / 10 - 1 ? UINT64_MAX : weight * 10 + (*c - '0');
	if (c < line->end && *c == '.')
		for (c++; c < line->end && *c == '0';)
			c++;
	if (c != line->end)
		return false;
	*line = trim((struct span){ line->start, word });
	*ret = weight;
	return true;
}

static int add_frame(struct profile *profile, const char *name, size_t length)
{
	struct profile_frame frame = { .kind = kind_from_name(name, &length) };
	int id = string_table_add(&profile->strings, name, length);
	frame.name = id;
	return id < 0 ? id : profile_add_frame(profile, &frame);
}

static int add_process(struct profile *profile, const char *name, size_t length)
{
	int id = string_table_add(&profile->strings, name, length);
	return id < 0 ? id : profile_add_labels(profile, &(struct profile_labels){ .comm = id });
}

/* Sets the stack and labels of @sample. -E2BIG if the stack is too deep. */
static int read_stack(struct profile *profile, struct span line, struct profile_sample *sample)
{
	for (size_t depth = 0; depth <= MAX_FOREIGN_DEPTH; depth++) {
		const char *end = memchr(line.start, ';', line.end - line.start) ?: line.end;
		size_t length = end - line.start;
		int id = depth ? add_frame(profile, line.start, length)
			       : add_process(profile, line.start, length);
		if (id >= 0 && depth && length)
			id = profile_add_node(profile, sample->stack, id);
		if (id < 0)
			return id;
		if (!depth)
			sample->labels = id;
		else if (length)
			sample->stack = id;
		if (end == line.end)
			return 0;
		line.start = end + 1;
	}
	return -E2BIG;
}

/* Lines end in LF, CRLF or CR. */
static struct span take_line(struct span *rest)
{
	struct span line = { rest->start, rest->start };
	while (line.end < rest->end && *line.end != '\n' && *line.end != '\r')
		line.end++;
	rest->start = line.end;
	if (rest->start < rest->end && *rest->start == '\r')
		rest->start++;
	if (rest->start < rest->end && *rest->start == '\n')
		rest->start++;
	/* Files joined with cat have one at the start of each. */
	size_t mark = strlen(BYTE_ORDER_MARK);
	if ((size_t)(line.end - line.start) >= mark &&
	    memcmp(line.start, BYTE_ORDER_MARK, mark) == 0)
		line.start += mark;
	return trim(line);
}

int foreign_read_folded(const void *bytes, size_t size, struct foreign *ret)
{
	if (!size || memchr(bytes, '\0', size))
		return -EMEDIUMTYPE;
	ret->profile = profile_new();
	int event = ret->profile ? profile_add_event(ret->profile, EVENT_FOLDED, UNIT_COUNT, 1)
				 : -ENOMEM;
	if (event < 0)
		return event;
	ret->default_event = ret->profile->events.items[event].name;

	uint64_t total = 0;
	bool has_stacks = false;
	struct span rest = { bytes, (const char *)bytes + size };
	for (size_t number = 1; rest.start < rest.end; number++) {
		struct span line = take_line(&rest);
		struct profile_sample sample = { .event = event, .cpu = CPU_UNKNOWN };
		/* A process may be named "#1", so only a line with no stack is a comment. */
		if (line.start == line.end ||
		    (*line.start == '#' && !memchr(line.start, ';', line.end - line.start)))
			continue;
		if (!take_weight(&line, &sample.weight)) {
			if (*line.start == '#')
				continue;
			if (!has_stacks && !memchr(line.start, ';', line.end - line.start))
				return -EMEDIUMTYPE;
			int shown = (int)MIN(line.end - line.start, 40);
			return foreign_fail(
				ret, -EBADMSG,
				"line %zu ends in '%.*s', and a folded stack ends in a space and a whole number",
				number, shown, line.end - shown);
		}
		has_stacks = true;
		sample.count = MIN(sample.weight, UINT32_MAX);
		int err = read_stack(ret->profile, line, &sample);
		if (err == -E2BIG)
			return foreign_fail(ret, -EFBIG, "line %zu has more than %d frames", number,
					    MAX_FOREIGN_DEPTH);
		if (err == 0 && sample.weight)
			err = foreign_add_sample(ret, sample, &total);
		if (err < 0)
			return err;
	}
	return has_stacks ? 0 : -EMEDIUMTYPE;
}
