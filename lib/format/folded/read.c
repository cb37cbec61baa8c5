/*
 * Reads lines of "root;...;leaf WEIGHT", or with difffolded.pl's two weights. Nothing tells whether
 * the first name is a process's or a function's, so it is kept as both: see first_name.h.
 */
#include "analysis/frames.h"
#include "format/folded/line.h"
#include "format/input.h"

/* The format does not say what its numbers measure. */
#define EVENT_FOLDED "weight"

enum {
	MAX_COLUMNS = 2,
	MAX_DECIMALS = 9,
};

/* What only the whole file can tell. */
struct layout {
	size_t n_columns;
	int n_decimals; /* by which weights are scaled, to be whole */
};

static const char *last_separator(struct text_span line)
{
	return memrchr(line.start, ';', line.end - line.start);
}

/* A process may be named "#1", so only a line that is no stack is a comment. */
static bool is_blank_or_comment(struct text_span line)
{
	return line.start == line.end ||
	       (*line.start == '#' &&
		(!last_separator(line) || !take_last_number(&line, &(struct decimal){ 0 })));
}

/* Whether the last frame's caller ends in a number too, as in "main line 3;work line 12". */
static bool caller_ends_in_number(struct text_span stack)
{
	stack.end = last_separator(stack);
	return stack.end && take_last_number(&stack, &(struct decimal){ 0 });
}

/* What a column of weights needs. */
struct column {
	int n_decimals;
	double total;
};

static void note_weight(struct column *column, struct decimal weight)
{
	column->n_decimals = MAX(column->n_decimals, MIN(-weight.exponent, MAX_DECIMALS));
	column->total += (double)decimal_scale(weight, 0) + 1;
}

static int decimals_that_fit(struct column column)
{
	int n = 0;
	while (n < column.n_decimals && (column.total *= 10) < MAX_INPUT_WEIGHT)
		n++;
	return n;
}

/* A name may end in a number, so there are two columns only if every line has them. */
static int survey(struct text_span rest, struct input *input, struct layout *ret)
{
	struct column last = { 0 }, both = { 0 };
	size_t n_stacks = 0, n_with_two = 0, n_with_caller = 0, n_with_numbered_caller = 0;
	for (size_t number = 1; rest.start < rest.end; number++) {
		struct text_span line = take_trimmed_line(&rest);
		struct decimal weight;
		if (is_blank_or_comment(line))
			continue;
		if (!take_last_number(&line, &weight)) {
			if (!n_stacks && !last_separator(line))
				return -EMEDIUMTYPE;
			int shown = (int)MIN(line.end - line.start, 40);
			return error_set(
				&input->problem, -EBADMSG,
				"line %zu ends in '%.*s', and a folded stack ends in a space and a weight such as 1200 or 0.5",
				number, shown, line.end - shown);
		}
		note_weight(&last, weight);
		note_weight(&both, weight);
		if (n_with_two == n_stacks++ && take_last_number(&line, &weight)) {
			note_weight(&both, weight);
			n_with_two++;
			n_with_caller += last_separator(line) != NULL;
			n_with_numbered_caller += caller_ends_in_number(line);
		}
	}
	bool has_two = n_with_two == n_stacks &&
		       (!n_with_caller || n_with_numbered_caller < n_with_caller);
	*ret = (struct layout){ has_two ? 2 : 1, decimals_that_fit(has_two ? both : last) };
	return n_stacks ? 0 : -EMEDIUMTYPE;
}

/* Sets @ret_ids from the last column to the first. The name tells how the weights were scaled. */
static int add_events(struct input *input, struct layout layout, uint16_t *ret_ids)
{
	const char *last = layout.n_columns == 1 ? EVENT_FOLDED : "after";
	for (size_t i = 0; i < layout.n_columns; i++) {
		char name[32];
		snprintf(name, sizeof(name), "%s%s%.*s", i ? "before" : last,
			 layout.n_decimals ? "-x1" : "", layout.n_decimals, "000000000");
		int id = profile_add_event(input->profile, name, UNIT_COUNT, 1);
		if (id < 0)
			return id;
		ret_ids[i] = id;
	}
	input->default_event = input->profile->events.items[ret_ids[0]].name;
	return 0;
}

static int add_call(struct profile *profile, uint32_t caller, const char *name, size_t length)
{
	struct profile_frame frame = { .kind = kind_from_name(name, &length) };
	int id = string_table_add(&profile->strings, name, length);
	frame.name = id;
	if (id >= 0)
		id = profile_add_frame(profile, &frame);
	return id < 0 ? id : profile_add_node(profile, caller, id);
}

static int add_process(struct profile *profile, struct text_span line)
{
	const char *end = memchr(line.start, ';', line.end - line.start) ?: line.end;
	int id = string_table_add(&profile->strings, line.start, end - line.start);
	return id < 0 ? id : profile_add_labels(profile, &(struct profile_labels){ .comm = id });
}

/* -E2BIG if it is too deep. */
static int add_stack(struct profile *profile, struct text_span line)
{
	int stack = 0;
	for (size_t depth = 0; depth <= MAX_INPUT_DEPTH; depth++) {
		const char *end = memchr(line.start, ';', line.end - line.start) ?: line.end;
		if (end > line.start)
			stack = add_call(profile, stack, line.start, end - line.start);
		if (stack < 0 || end == line.end)
			return stack;
		line.start = end + 1;
	}
	return -E2BIG;
}

struct folded_reader {
	struct input *input;
	struct layout layout;
	uint16_t events[MAX_COLUMNS];
	uint64_t totals[MAX_COLUMNS];
};

static int read_line(struct folded_reader *reader, struct text_span line)
{
	struct decimal weights[MAX_COLUMNS] = { 0 };
	for (size_t i = 0; i < reader->layout.n_columns; i++)
		take_last_number(&line, &weights[i]);
	int labels = add_process(reader->input->profile, line);
	int stack = labels < 0 ? labels : add_stack(reader->input->profile, line);
	int err = MIN(stack, 0);
	for (size_t i = 0; err == 0 && i < reader->layout.n_columns; i++) {
		uint64_t count = decimal_scale(weights[i], 0);
		struct profile_sample sample = {
			.weight = decimal_scale(weights[i], reader->layout.n_decimals),
			.count = MIN(MAX(count, 1), UINT32_MAX),
			.stack = stack,
			.labels = labels,
			.event = reader->events[i],
			.cpu = CPU_UNKNOWN,
		};
		if (sample.weight)
			err = input_add_sample(reader->input, sample, &reader->totals[i]);
	}
	return err;
}

int input_read_folded(const void *bytes, size_t size, struct input *ret)
{
	if (!size || memchr(bytes, '\0', size))
		return -EMEDIUMTYPE;
	struct text_span rest = { bytes, (const char *)bytes + size };
	struct folded_reader reader = { .input = ret };
	int err = survey(rest, ret, &reader.layout);
	if (err < 0)
		return err;
	ret->profile = profile_new();
	ret->has_no_unit = true;
	err = ret->profile ? add_events(ret, reader.layout, reader.events) : -ENOMEM;
	for (size_t number = 1; err == 0 && rest.start < rest.end; number++) {
		struct text_span line = take_trimmed_line(&rest);
		err = is_blank_or_comment(line) ? 0 : read_line(&reader, line);
		if (err == -E2BIG)
			return error_set(&ret->problem, -EFBIG, "line %zu has more than %d frames",
					 number, MAX_INPUT_DEPTH);
	}
	return err;
}
