#include "format/otlp/stacks.h"

#include "analysis/functions/function_set.h"
#include "format/protobuf.h"

/* Indices of the dictionary are 0 until known. */
struct known_node {
	uint32_t stack;
	uint32_t location; /* of the real frame that it ends in, with those inlined into that */
	uint32_t caller;   /* the node before that location */
};

struct known_file {
	uint64_t limit; /* past its highest address */
	uint32_t mapping;
};

struct otlp_stacks {
	const struct profile *profile;
	struct otlp_dictionary *dictionary;
	struct function_set *names;
	struct known_node *nodes;
	struct known_file *files;
	uint32_t *functions; /* by frame */
	uint32_t type_attribute;
	const char *last_type; /* that of @type_attribute, since most frames have their callee's */
};

/* A frame does not say which runtime it is of, so its source file has to. */
static const struct {
	const char *type;
	const char *extensions; /* a line each */
} runtimes[] = {
	{ "cpython", ".py" },
	{ "dotnet", ".cs\n.fs\n.vb\n.dll" },
	{ "jvm", ".java\n.kt\n.scala\n.groovy\n.clj" },
	{ "perl", ".pl\n.pm" },
	{ "php", ".php" },
	{ "ruby", ".rb\n.erb\n.rake" },
	{ "v8js", ".js\n.mjs\n.cjs\n.ts" },
};

void otlp_stacks_free(struct otlp_stacks *stacks)
{
	if (!stacks)
		return;
	function_set_free(stacks->names);
	free(stacks->nodes);
	free(stacks->files);
	free(stacks->functions);
	free(stacks);
}

struct otlp_stacks *otlp_stacks_new(const struct profile *profile,
				    struct otlp_dictionary *dictionary)
{
	CLEANUP(otlp_stacks_free) struct otlp_stacks *stacks = calloc(1, sizeof(*stacks));
	if (!stacks)
		return NULL;
	stacks->profile = profile;
	stacks->dictionary = dictionary;
	stacks->nodes = calloc(profile->nodes.n, sizeof(*stacks->nodes));
	stacks->files = calloc(profile->files.n, sizeof(*stacks->files));
	stacks->functions = calloc(profile->frames.n, sizeof(*stacks->functions));
	if (!stacks->nodes || !stacks->files || !stacks->functions ||
	    function_set_new(profile, NULL, &stacks->names) < 0)
		return NULL;
	ARRAY_FOR_EACH(frame, &profile->frames) {
		uint64_t *limit = &stacks->files[frame->file].limit;
		if (frame->address)
			*limit = MAX(*limit, frame->address + 1 ?: UINT64_MAX);
	}
	return TAKE(stacks);
}

static uint32_t add_string(struct otlp_stacks *stacks, uint32_t id)
{
	return dictionary_add_text(stacks->dictionary, sized(profile_string(stacks->profile, id)));
}

static uint32_t add_attribute(struct otlp_stacks *stacks, const char *key, const char *text)
{
	CLEANUP(buffer_release) struct buffer value = { 0 };
	put_string(&value, OTLP_VALUE_TEXT, sized(text));
	return dictionary_add_attribute(
		stacks->dictionary, dictionary_add_text(stacks->dictionary, sized(key)), &value);
}

/* A mapping must have a build ID, so a file with none gets no mapping. Addresses are the file's. */
static uint32_t add_mapping(struct otlp_stacks *stacks, uint32_t id)
{
	const struct profile_file *file = &stacks->profile->files.items[id];
	struct known_file *known = &stacks->files[id];
	const char *build_id = profile_string(stacks->profile, file->build_id);
	if (known->mapping || !*build_id || build_id[strspn(build_id, "0123456789abcdef")])
		return known->mapping;

	CLEANUP(buffer_release) struct buffer mapping = { 0 };
	put_number(&mapping, OTLP_MAPPING_LIMIT, known->limit);
	put_number(&mapping, OTLP_MAPPING_PATH, add_string(stacks, file->path));
	put_list_of_one(&mapping, OTLP_MAPPING_ATTRIBUTES,
			add_attribute(stacks, "process.executable.build_id.gnu", build_id));
	known->mapping = message_set_add(&stacks->dictionary->tables[OTLP_MAPPINGS], &mapping);
	return known->mapping;
}

static uint32_t add_function(struct otlp_stacks *stacks, uint32_t frame)
{
	if (stacks->functions[frame])
		return stacks->functions[frame];
	CLEANUP(free)
	char *name = function_name_of_frame(stacks->names, stacks->profile, SIDE_MAIN, frame,
					    NAME_UNDER_PROGRAM);
	CLEANUP(buffer_release) struct buffer function = { .failed = !name };
	put_number(&function, OTLP_FUNCTION_NAME,
		   dictionary_add_text(stacks->dictionary, sized(name ?: "")));
	put_number(&function, OTLP_FUNCTION_SOURCE,
		   add_string(stacks, stacks->profile->frames.items[frame].source));
	stacks->functions[frame] =
		message_set_add(&stacks->dictionary->tables[OTLP_FUNCTIONS], &function);
	return stacks->functions[frame];
}

/* NULL if it is not known. */
static const char *frame_type(const struct profile *profile, const struct profile_frame *frame)
{
	if (frame->kind == FRAME_KERNEL)
		return "kernel";
	if (frame->kind == FRAME_NATIVE || frame->kind == FRAME_INLINED)
		return "native";
	const char *extension = strrchr(profile_string(profile, frame->source), '.');
	for (size_t i = 0; extension && i < ARRAY_SIZE(runtimes); i++)
		if (list_has(runtimes[i].extensions, extension))
			return runtimes[i].type;
	return NULL;
}

static void add_location(struct otlp_stacks *stacks, uint32_t leaf)
{
	const struct profile *profile = stacks->profile;
	CLEANUP(buffer_release) struct buffer location = { 0 };
	CLEANUP(buffer_release) struct buffer line = { 0 };
	const struct profile_frame *frame;
	uint32_t node = leaf;
	do {
		frame = stack_leaf(profile, node);
		put_number(&line, OTLP_LINE_FUNCTION,
			   add_function(stacks, profile->nodes.items[node].frame));
		put_number(&line, OTLP_LINE_NUMBER, frame->line);
		put_message(&location, OTLP_LOCATION_LINE, &line);
		node = profile->nodes.items[node].parent;
	} while (node && frame->kind == FRAME_INLINED);

	uint32_t mapping = add_mapping(stacks, frame->file);
	put_number(&location, OTLP_LOCATION_MAPPING, mapping);
	put_number(&location, OTLP_LOCATION_ADDRESS, mapping ? frame->address : 0);
	const char *type = frame_type(profile, frame);
	if (type && type != stacks->last_type) {
		stacks->type_attribute = add_attribute(stacks, "profile.frame.type", type);
		stacks->last_type = type;
	}
	if (type)
		put_list_of_one(&location, OTLP_LOCATION_ATTRIBUTES, stacks->type_attribute);
	stacks->nodes[leaf].caller = node;
	stacks->nodes[leaf].location =
		message_set_add(&stacks->dictionary->tables[OTLP_LOCATIONS], &location);
}

uint32_t otlp_stacks_add(struct otlp_stacks *stacks, uint32_t stack)
{
	struct known_node *known = &stacks->nodes[stack];
	if (!stack || known->stack)
		return known->stack;
	CLEANUP(buffer_release) struct buffer locations = { 0 };
	CLEANUP(buffer_release) struct buffer entry = { 0 };
	for (uint32_t node = stack; node; node = stacks->nodes[node].caller) {
		if (!stacks->nodes[node].location)
			add_location(stacks, node);
		put_varint(&locations, stacks->nodes[node].location);
	}
	put_message(&entry, OTLP_STACK_LOCATIONS, &locations);
	known->stack = message_set_add(&stacks->dictionary->tables[OTLP_STACKS], &entry);
	return known->stack;
}
