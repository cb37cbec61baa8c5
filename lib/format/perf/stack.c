#include "format/perf/stack.h"

#include <limits.h>

#include "analysis/frames.h"
#include "format/folded/line.h"

/* Where perf's unwinder gave up, it prints a last frame at this address. */
#define UNWIND_FAILED UINT64_MAX

struct frame_text {
	uint64_t address;
	struct text_span name;
	struct text_span offset;
	struct text_span path;
};

static const char *closing_bracket(const char *open, const char *end)
{
	size_t depth = 0;
	for (const char *c = open; c < end; c++)
		if ((depth += (*c == '(') - (*c == ')')) == 0)
			return c;
	return memrchr(open, ')', end - open);
}

static const char *opening_bracket(const char *start, const char *close)
{
	size_t depth = 0;
	for (const char *c = close + 1; c-- > start;)
		if ((depth += (*c == ')') - (*c == '(')) == 0)
			return c;
	return NULL;
}

/* The first "+0x1f" that ends a word. */
static struct text_span find_offset(struct text_span text)
{
	for (const char *plus; (plus = span_find(text, "+0x"));) {
		text.start = plus + strlen("+0x");
		const char *digits = text.start;
		while (text.start < text.end && isxdigit((uint8_t)*text.start))
			text.start++;
		if (text.start > digits && (text.start == text.end || *text.start == ' '))
			return (struct text_span){ plus, text.start };
	}
	return (struct text_span){ text.end, text.end };
}

/* Both a name and a path may have spaces and brackets, and other fields may follow them. */
static struct frame_text split_frame(struct text_span text)
{
	struct frame_text parts = { .path = span_of("") };
	word_to_number(take_word(&text), 16, &parts.address);
	text = trim_blanks(text);
	parts.offset = find_offset(text);
	if (!span_length(parts.offset) && span_starts_with(text, UNKNOWN_NAME " ("))
		parts.offset.start = parts.offset.end = text.start + strlen(UNKNOWN_NAME);
	parts.name = (struct text_span){ text.start, parts.offset.start };

	const char *open = NULL, *close = NULL;
	if (span_starts_with((struct text_span){ parts.offset.end, text.end }, " (")) {
		open = parts.offset.end + 1;
		close = closing_bracket(open, text.end);
	} else if (!span_length(parts.offset) && span_ends_with(text, ")")) {
		close = text.end - 1;
		open = opening_bracket(text.start, close);
	}
	if (open && close && (open == text.start || open[-1] == ' ')) {
		parts.name =
			trim_blanks((struct text_span){ text.start, MIN(parts.name.end, open) });
		parts.path = (struct text_span){ open + 1, close };
	}
	/* That of -F dsoff. */
	parts.path.end = find_offset(parts.path).start;
	if (span_ends_with(parts.path, " (deleted)"))
		parts.path.end -= strlen(" (deleted)");
	if (span_is(parts.path, UNKNOWN_NAME))
		parts.path = span_of("");
	return parts;
}

bool is_perf_frame(struct text_span line)
{
	return span_starts_with(line, "\t") &&
	       word_to_number(take_word(&line), 16, &(uint64_t){ 0 });
}

/* The bracket before the last path, or else the start of @text. */
static const char *find_last_file(struct text_span text)
{
	for (size_t i = span_length(text); i > 1; i--)
		if (text.start[i - 2] == '(' &&
		    (text.start[i - 1] == '/' || text.start[i - 1] == '['))
			return text.start + i - 2;
	return text.start;
}

struct text_span find_perf_frame(struct text_span rest)
{
	const char *found = NULL, *first = rest.start;
	const char *file = find_last_file(rest);
	for (struct text_span after = rest; rest.start < rest.end; rest = after) {
		if (!word_to_number(take_word(&after), 16, &(uint64_t){ 0 }))
			continue;
		bool is_padded = starts_with_padded_address(rest);
		/* A tracepoint's fields may have such a number too, so it takes two signs. */
		if ((rest.start == first) + is_padded + (file > rest.start) >= 2)
			found = rest.start;
	}
	return (struct text_span){ found ?: rest.end, rest.end };
}

static struct text_span file_name(struct text_span path)
{
	const char *slash = memrchr(path.start, '/', span_length(path));
	return (struct text_span){ slash ? slash + 1 : path.start, path.end };
}

static bool is_kernel_image(struct text_span path)
{
	return span_starts_with(path, "[kernel") || span_starts_with(file_name(path), "vmlinux");
}

static enum frame_kind kind_of(const struct frame_text *parts, const perf_stack *callees)
{
	struct text_span file = file_name(parts->path);
	if (span_is(parts->name, "[truncated]"))
		return FRAME_TRUNCATED;
	if (span_is(parts->path, "inlined"))
		return FRAME_INLINED;
	if ((span_starts_with(file, "perf-") && span_ends_with(file, ".map")) ||
	    span_starts_with(file, "jitted-") || span_starts_with(parts->path, "[JIT]"))
		return FRAME_JIT;
	/* A module has any name. Above a user's frame, a high address is a stray frame pointer. */
	bool is_high = parts->address > INT64_MAX && !span_is(parts->path, "[vsyscall]") &&
		       (!callees->n || callees->items[callees->n - 1].address > INT64_MAX);
	return is_high || is_kernel_image(parts->path) ? FRAME_KERNEL : FRAME_NATIVE;
}

/* In profd's export, "run (job.py)" is an interpreter's frame, which has no file of code. */
static struct text_span take_source(struct frame_text *parts)
{
	const char *open = span_ends_with(parts->name, ")")
				   ? opening_bracket(parts->name.start, parts->name.end - 1)
				   : NULL;
	if (span_length(parts->path) || span_length(parts->offset) || !open ||
	    open == parts->name.start || open[-1] != ' ')
		return span_of("");
	struct text_span source = { open + 1, parts->name.end - 1 };
	parts->name.end = open - 1;
	return source;
}

static int add_span(struct profile *profile, struct text_span text)
{
	return string_table_add(&profile->strings, text.start, span_length(text));
}

/* The text does not tell where a function with no symbol begins, so those of a file are one. */
static int add_missing_name(struct profile *profile, struct text_span path)
{
	char name[NAME_MAX + sizeof("[]")];
	struct text_span file = file_name(path);
	if (!span_length(file) || *file.start == '[')
		return add_span(profile, span_length(file) ? file : span_of(UNKNOWN_NAME));
	snprintf(name, sizeof(name), "[%.*s]", (int)MIN(span_length(file), NAME_MAX), file.start);
	return profile_add_string(profile, name);
}

/*
 * As in "libc.so.6+0x1a40", which is profd's name for a function with no symbol. That offset is
 * most of the address. perf's is a small part, in a function that is named like its file: main in
 * ./main, or any BPF program.
 */
static bool is_named_by_offset(const struct frame_text *parts)
{
	struct text_span file = file_name(parts->path);
	if (!span_length(parts->offset) || span_length(file) != span_length(parts->name) ||
	    memcmp(file.start, parts->name.start, span_length(file)) != 0)
		return false;
	struct text_span digits = { parts->offset.start + strlen("+0x"), parts->offset.end };
	uint64_t offset;
	return word_to_number(digits, 16, &offset) && offset >= parts->address / 2;
}

int perf_stack_add(perf_stack *stack, struct profile *profile, struct text_span text)
{
	struct frame_text parts = split_frame(text);
	if (parts.address == UNWIND_FAILED && stack->n)
		parts.name = span_of("[truncated]");
	struct profile_frame frame = { .kind = kind_of(&parts, stack) };
	if (frame.kind == FRAME_KERNEL && is_kernel_image(parts.path))
		parts.path = span_of("[kernel]");
	/* A perf map is named after its process, and would make two functions of one. */
	if (frame.kind != FRAME_KERNEL && frame.kind != FRAME_NATIVE)
		parts.path = span_of("");

	struct text_span source = frame.kind == FRAME_NATIVE ? take_source(&parts) : span_of("");
	if (span_length(source))
		frame.kind = FRAME_INTERPRETED;

	bool has_name = span_length(parts.name) && !span_is(parts.name, UNKNOWN_NAME);
	if (!has_name || is_named_by_offset(&parts)) {
		frame.flags = FRAME_UNNAMED;
		parts.name.end = parts.offset.end;
	}
	int name = has_name ? add_span(profile, parts.name) : add_missing_name(profile, parts.path);
	int path = add_span(profile, parts.path);
	int file =
		path < 0 ? path : INTERN(&profile->files, &(struct profile_file){ .path = path });
	int source_id = add_span(profile, source);
	if (name < 0 || file < 0 || source_id < 0)
		return -ENOMEM;
	frame.name = name;
	frame.file = file;
	frame.source = source_id;
	return ARRAY_PUSH(stack, (struct perf_frame){ parts.address, frame });
}

/*
 * An inlined frame has its caller's address. perf also marks the function that holds them all, if
 * DWARF and the symbol table spell its name differently, and then does not give its file.
 */
static void place_inlined(struct perf_frame *inlined, const struct perf_frame *caller)
{
	if (caller && caller->address == inlined->address)
		inlined->frame.file = caller->frame.file;
	else
		inlined->frame.kind = inlined->address > INT64_MAX ? FRAME_KERNEL : FRAME_NATIVE;
}

int perf_stack_intern(perf_stack *stack, struct profile *profile)
{
	int id = stack->n ? 0 : perf_stack_add(stack, profile, span_of(""));
	for (size_t i = stack->n; id >= 0 && i-- > 0;) {
		struct perf_frame *call = &stack->items[i];
		if (call->frame.kind == FRAME_INLINED)
			place_inlined(call, i + 1 < stack->n ? call + 1 : NULL);
		int frame = profile_add_frame(profile, &call->frame);
		id = frame < 0 ? frame : profile_add_node(profile, id, frame);
	}
	return id;
}
