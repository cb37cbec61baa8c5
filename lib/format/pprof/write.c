#include "format/pprof/write.h"

#include "analysis/frames.h"
#include "analysis/summary.h"
#include "format/gzip.h"
#include "format/pprof/fields.h"
#include "format/protobuf.h"
#include "format/writers.h"
#include "profile/selector.h"

/* A location is a real frame and those inlined into it: a chain of links, outermost first. */
struct link {
	uint32_t frame;
	uint32_t inner; /* a link's id + 1, or 0 */
};

struct function {
	uint32_t name; /* strings of the output */
	uint32_t system_name;
	uint32_t source;
};

/* What a stack of the profile begins with. */
struct stack_top {
	uint32_t location; /* its link's id + 1, or 0 until known */
	uint32_t caller;   /* the stack that is left */
};

struct sum_key {
	uint32_t stack;
	uint32_t labels;
};

struct mapping {
	uint64_t limit; /* past the highest address, or 0 if the file is not used */
	uint64_t weight;
	bool has_lines;
};

/* Any failure is for want of memory, and sticks in @out. */
struct encoder {
	struct function_set *names;
	const struct profile *profile;
	struct buffer out, record, part;
	struct string_table strings;
	INTERNED(struct link) links;
	INTERNED(struct function) functions;
	INTERNED(struct sum_key) keys;
	ARRAY(struct profile_sample) sums; /* by key */
	struct stack_top *tops;		   /* by stack */
	struct mapping *mappings;	   /* by file */
	uint32_t *clean_strings;	   /* by string of the profile, and 0 until known */
};

static void encoder_release_cleanup(struct encoder *encoder)
{
	buffer_release_cleanup(&encoder->out);
	buffer_release_cleanup(&encoder->record);
	buffer_release_cleanup(&encoder->part);
	string_table_release(&encoder->strings);
	INTERNED_RELEASE(&encoder->links);
	INTERNED_RELEASE(&encoder->functions);
	INTERNED_RELEASE(&encoder->keys);
	ARRAY_RELEASE(&encoder->sums);
	function_set_free(encoder->names);
	free(encoder->tops);
	free(encoder->mappings);
	free(encoder->clean_strings);
}

static uint32_t checked(struct encoder *encoder, int id)
{
	encoder->out.failed |= id < 0;
	return MAX(id, 0);
}

/* As a line, since pprof prints names on a terminal as they are. */
static uint32_t add_text(struct encoder *encoder, const char *raw)
{
	CLEANUP(free) char *text = raw ? text_clean(raw, TEXT_LINE) : NULL;
	return checked(encoder,
		       text ? string_table_add(&encoder->strings, text, strlen(text)) : -ENOMEM);
}

static uint32_t add_string(struct encoder *encoder, uint32_t id)
{
	if (id && !encoder->clean_strings[id])
		encoder->clean_strings[id] =
			add_text(encoder, profile_string(encoder->profile, id));
	return encoder->clean_strings[id];
}

/* pprof has no kinds of frame, so the system name carries the mark that folded stacks have. */
static uint32_t add_function(struct encoder *encoder, const struct profile_frame *frame)
{
	CLEANUP(free)
	char *name =
		function_name_of_frame(encoder->names, encoder->profile, SIDE_MAIN,
				       frame - encoder->profile->frames.items, NAME_UNDER_PROGRAM);
	CLEANUP(free) char *marked = NULL;
	const char *suffix = frame->kind == FRAME_INLINED ? "" : call_kind_suffix(frame->kind);
	if (!name || asprintf(&marked, "%s%s", name, suffix) < 0)
		return checked(encoder, -ENOMEM);
	struct function function = {
		.name = add_text(encoder, name),
		.system_name = add_text(encoder, marked),
		.source = add_string(encoder, frame->source),
	};
	return checked(encoder, INTERN(&encoder->functions, &function)) + 1;
}

static struct stack_top top_of(struct encoder *encoder, uint32_t stack)
{
	struct stack_top *top = &encoder->tops[stack];
	for (bool is_inlined = !top->location; is_inlined && stack;) {
		const struct profile_node *node = &encoder->profile->nodes.items[stack];
		struct link link = { .frame = node->frame, .inner = top->location };
		is_inlined = stack_leaf(encoder->profile, stack)->kind == FRAME_INLINED;
		top->location = checked(encoder, INTERN(&encoder->links, &link)) + 1;
		top->caller = stack = node->parent;
	}
	return *top;
}

static void put_location(struct encoder *encoder, uint32_t id)
{
	const struct link *links = encoder->links.items;
	const struct profile_frame *frames = encoder->profile->frames.items;
	const struct profile_frame *outer = &frames[links[id - 1].frame];
	struct mapping *mapping = &encoder->mappings[outer->file];
	mapping->limit = MAX(mapping->limit, outer->address + 1 ?: UINT64_MAX);
	put_number(&encoder->record, LOCATION_ID, id);
	put_number(&encoder->record, LOCATION_MAPPING, outer->file + 1);
	put_number(&encoder->record, LOCATION_ADDRESS, outer->address);

	CLEANUP(array) ARRAY(uint32_t) chain = { 0 };
	for (; id; id = links[id - 1].inner)
		checked(encoder, ARRAY_PUSH(&chain, links[id - 1].frame));
	while (chain.n) {
		const struct profile_frame *frame = &frames[chain.items[--chain.n]];
		mapping->has_lines |= frame->line != 0;
		put_number(&encoder->part, LINE_FUNCTION, add_function(encoder, frame));
		put_number(&encoder->part, LINE_NUMBER, frame->line);
		put_message(&encoder->record, LOCATION_LINE, &encoder->part);
	}
	put_message(&encoder->out, PPROF_LOCATION, &encoder->record);
}

static void put_label(struct encoder *encoder, const char *key, const char *value)
{
	if (!value || !*value)
		return;
	put_number(&encoder->part, LABEL_KEY, add_text(encoder, key));
	put_number(&encoder->part, LABEL_STRING, add_text(encoder, value));
	put_message(&encoder->record, SAMPLE_LABEL, &encoder->part);
}

/* Numbers go as text too, or pprof would take a pid for a quantity. */
static void put_labels(struct encoder *encoder, const struct profile_sample *sample)
{
	const struct profile *profile = encoder->profile;
	char scratch[LABEL_VALUE_SIZE];
	for (const struct label_field *field = label_fields; sample->labels && field->name; field++)
		put_label(encoder, field->name,
			  profile_label(profile, sample, field->name, scratch));

	CLEANUP(free)
	char *extra = strdup(profile_string(profile, profile->labels.items[sample->labels].extra));
	encoder->out.failed |= !extra;
	for (char *rest = extra, *value; (value = strsep(&rest, "\n"));) {
		const char *key = strsep(&value, "=");
		if (!find_label_field(label_fields, key))
			put_label(encoder, key, value);
	}
}

static void put_sample(struct encoder *encoder, const struct profile_sample *sum)
{
	for (uint32_t stack = sum->stack; stack;) {
		struct stack_top top = top_of(encoder, stack);
		put_varint(&encoder->part, top.location);
		stack = top.caller;
	}
	put_message(&encoder->record, SAMPLE_LOCATION, &encoder->part);
	put_varint(&encoder->part, sum->count);
	put_varint(&encoder->part, sum->weight);
	put_message(&encoder->record, SAMPLE_VALUE, &encoder->part);
	put_labels(encoder, sum);
	put_message(&encoder->out, PPROF_SAMPLE, &encoder->record);
	encoder->mappings[stack_leaf(encoder->profile, sum->stack)->file].weight += sum->weight;
}

static void put_samples(struct encoder *encoder)
{
	ARRAY_FOR_EACH(sample, &encoder->profile->samples) {
		struct sum_key key = { .stack = sample->stack, .labels = sample->labels };
		size_t id = checked(encoder, INTERN(&encoder->keys, &key));
		if (id == encoder->sums.n) {
			checked(encoder, ARRAY_PUSH(&encoder->sums, *sample));
		} else if (encoder->out.failed) {
			return;
		} else if (sample->count > UINT32_MAX - encoder->sums.items[id].count) {
			put_sample(encoder, sample);
		} else {
			encoder->sums.items[id].count += sample->count;
			encoder->sums.items[id].weight += sample->weight;
		}
	}
	ARRAY_FOR_EACH(sum, &encoder->sums)
		put_sample(encoder, sum);
}

/* Links that only lie within a location get none of their own. */
static void put_locations(struct encoder *encoder)
{
	CLEANUP(free) bool *is_done = calloc(encoder->links.n + 1, sizeof(*is_done));
	encoder->out.failed |= !is_done;
	for (size_t i = 0; is_done && !encoder->out.failed && i < encoder->profile->nodes.n; i++) {
		uint32_t location = encoder->tops[i].location;
		if (location && !is_done[location])
			put_location(encoder, location);
		is_done[location] = true;
	}
	ARRAY_FOR_EACH(function, &encoder->functions) {
		put_number(&encoder->record, FUNCTION_ID, function - encoder->functions.items + 1);
		put_number(&encoder->record, FUNCTION_NAME, function->name);
		put_number(&encoder->record, FUNCTION_SYSTEM_NAME, function->system_name);
		put_number(&encoder->record, FUNCTION_SOURCE, function->source);
		put_message(&encoder->out, PPROF_FUNCTION, &encoder->record);
	}
}

/* Addresses are the file's own, so every mapping starts at 0. */
static void put_mapping(struct encoder *encoder, size_t id)
{
	const struct profile_file *file = &encoder->profile->files.items[id];
	const struct mapping *mapping = &encoder->mappings[id];
	struct buffer *record = &encoder->record;
	if (!mapping->limit)
		return;
	put_number(record, MAPPING_ID, id + 1);
	put_number(record, MAPPING_LIMIT, mapping->limit);
	put_number(record, MAPPING_PATH, add_string(encoder, file->path));
	if (!strchr(profile_string(encoder->profile, file->build_id), '-'))
		put_number(record, MAPPING_BUILD_ID, add_string(encoder, file->build_id));
	put_number(record, MAPPING_HAS_FUNCTIONS, true);
	for (unsigned field = MAPPING_HAS_SOURCES; field <= MAPPING_HAS_INLINED; field++)
		put_number(record, field, mapping->has_lines);
	put_message(&encoder->out, PPROF_MAPPING, record);
}

/* pprof takes the first mapping for the main program. */
static void put_mappings(struct encoder *encoder)
{
	const struct profile *profile = encoder->profile;
	size_t first = 0;
	for (size_t id = 1; id < profile->files.n; id++)
		if (is_program(profile_string(profile, profile->files.items[id].path)) &&
		    (!first || encoder->mappings[id].weight > encoder->mappings[first].weight))
			first = id;
	put_mapping(encoder, first);
	for (size_t id = 0; id < profile->files.n; id++)
		if (id != first)
			put_mapping(encoder, id);
}

static void put_type(struct encoder *encoder, unsigned field, const char *name, const char *unit)
{
	put_number(&encoder->record, TYPE_NAME, add_text(encoder, name));
	put_number(&encoder->record, TYPE_UNIT, add_text(encoder, unit));
	put_message(&encoder->out, field, &encoder->record);
}

static void put_header(struct encoder *encoder, const struct summary *summary, const char *comments)
{
	const struct profile *profile = encoder->profile;
	put_type(encoder, PPROF_SAMPLE_TYPE, "samples", "count");
	put_type(encoder, PPROF_SAMPLE_TYPE, sampled_event(profile), unit_word(summary->unit));
	put_type(encoder, PPROF_PERIOD_TYPE, sampled_event(profile), unit_word(summary->unit));
	put_number(&encoder->out, PPROF_PERIOD, summary->shortest_period);
	put_number(&encoder->out, PPROF_TIME_NS, profile->start_ns);
	put_number(&encoder->out, PPROF_DURATION_NS, summary->covered_ns);

	CLEANUP(free) char *lines = strdup(comments ?: "");
	encoder->out.failed |= !lines;
	for (char *rest = lines, *line; (line = strsep(&rest, "\n"));)
		put_number(&encoder->out, PPROF_COMMENT, add_text(encoder, line));
}

int pprof_encode(const struct profile *profile, const char *comments, void **ret, size_t *ret_size)
{
	CLEANUP(encoder_release)
	struct encoder encoder = {
		.profile = profile,
		.tops = calloc(profile->nodes.n, sizeof(struct stack_top)),
		.mappings = calloc(profile->files.n, sizeof(struct mapping)),
		.clean_strings = calloc(profile->strings.offsets.n, sizeof(uint32_t)),
	};
	struct summary summary;
	if (!encoder.tops || !encoder.mappings || !encoder.clean_strings ||
	    summarize(profile, &summary) < 0 || function_set_new(profile, NULL, &encoder.names) < 0)
		return -ENOMEM;

	add_text(&encoder, "");
	put_header(&encoder, &summary, comments);
	put_samples(&encoder);
	put_locations(&encoder);
	put_mappings(&encoder);
	for (size_t id = 0; id < encoder.strings.offsets.n; id++) {
		const char *text = string_table_get(&encoder.strings, id);
		put_bytes(&encoder.out, PPROF_STRING, text, strlen(text));
	}
	if (encoder.out.failed)
		return -ENOMEM;
	return gzip_compress(encoder.out.bytes.items, encoder.out.bytes.n, ret, ret_size);
}

int write_pprof(const struct profile *profile, const struct format_options *options, FILE *out)
{
	CLEANUP(free) void *bytes = NULL;
	size_t size;
	int err = pprof_encode(profile, options->caption, &bytes, &size);
	if (err == 0)
		fwrite(bytes, 1, size, out);
	return err;
}
