/* Reads pprof's samples: their stacks and labels. */
#include <inttypes.h>

#include "format/pprof/values.h"
#include "profile/selector.h"

enum {
	MAX_LABELS = 64, /* of a sample */
	/* A few bytes can name a long chain of inlined frames over and over. Real files have 1
	 * or 2. */
	MAX_FRAMES_PER_BYTE = 32,
};

/* What `pprof -diff_base` marks the samples that it subtracts with. */
#define BASE_LABEL "pprof::base"

struct pprof_reader {
	struct input *input;
	struct pprof_tables tables;
	uint64_t header[N_PPROF_FIELDS];
	struct pprof_values values;
	int64_t start_ns;
	uint64_t frames_left;
	ARRAY(uint32_t) stack; /* of the current sample, leaf first */
};

static void pprof_reader_release_cleanup(struct pprof_reader *reader)
{
	pprof_tables_release_cleanup(&reader->tables);
	ARRAY_RELEASE(&reader->stack);
}

static const char *text_at(const struct pprof_reader *reader, uint64_t index)
{
	int id = pprof_string(&reader->tables, index);
	return id < 0 ? NULL : profile_string(reader->tables.profile, id);
}

struct label_set {
	struct profile_labels labels;
	char extra[MAX_LABELS][2 * LABEL_VALUE_SIZE]; /* "key=value" */
	size_t n_extra;
};

static int read_label(struct pprof_reader *reader, struct reader body, struct label_set *set)
{
	uint64_t values[N_LABEL_FIELDS];
	if (!read_numbers(body, values, N_LABEL_FIELDS))
		return -EBADMSG;
	const char *key = text_at(reader, values[LABEL_KEY]);
	const char *text = text_at(reader, values[LABEL_STRING]);
	if (!key || !text)
		return -EBADMSG;
	if (strcmp(key, BASE_LABEL) == 0)
		return pprof_refuse_difference(reader->input);
	char value[LABEL_VALUE_SIZE];
	if (values[LABEL_STRING])
		snprintf(value, sizeof(value), "%.*s", LABEL_VALUE_SIZE - 1, text);
	else
		snprintf(value, sizeof(value), "%" PRId64, (int64_t)values[LABEL_NUMBER]);
	const struct label_field *field =
		strchr(key, '=') ? NULL : find_label_field(label_fields, key);
	/* A number under the name of a field for strings stays free-form. */
	if (field && (field->is_number || values[LABEL_STRING] || !values[LABEL_NUMBER])) {
		uint32_t string = pprof_string(&reader->tables, values[LABEL_STRING]);
		*label_field_of(&set->labels, field) =
			field->is_number ? strtoull(value, NULL, 10) : string;
		return 0;
	}

	if (set->n_extra == MAX_LABELS)
		return error_set(&reader->input->problem, -EFBIG,
				 "a sample has more than %d labels", MAX_LABELS);
	char *pair = set->extra[set->n_extra++];
	size_t key_length = strnlen(key, LABEL_VALUE_SIZE - 1);
	snprintf(pair, sizeof(set->extra[0]), "%.*s=%s", (int)key_length, key, value);
	for (size_t i = 0; pair[i]; i++)
		if (pair[i] == '\n' || (pair[i] == '=' && i < key_length))
			pair[i] = '_';
	return 0;
}

static int compare_pairs(const void *left, const void *right)
{
	return strcmp(left, right);
}

static int add_labels(struct profile *profile, struct label_set *set)
{
	char text[sizeof(set->extra)], *end = text;
	qsort(set->extra, set->n_extra, sizeof(set->extra[0]), compare_pairs);
	for (size_t i = 0; i < set->n_extra; i++)
		end = stpcpy(i ? stpcpy(end, "\n") : end, set->extra[i]);
	*end = '\0';
	int extra = profile_add_string(profile, text);
	set->labels.extra = extra;
	return extra < 0 ? extra : profile_add_labels(profile, &set->labels);
}

static int read_locations(struct pprof_reader *reader, struct reader ids)
{
	while (reader_left(&ids)) {
		int index = pprof_location(&reader->tables, reader_uleb(&ids));
		if (index < 0)
			return index;
		struct pprof_location location = reader->tables.locations.items[index];
		if (reader->stack.n + location.n > MAX_INPUT_DEPTH)
			return error_set(&reader->input->problem, -EFBIG,
					 "a stack has more than %d frames", MAX_INPUT_DEPTH);
		if (location.n > reader->frames_left)
			return error_set(&reader->input->problem, -EFBIG,
					 "it has more than %d frames for each of its bytes",
					 MAX_FRAMES_PER_BYTE);
		reader->frames_left -= location.n;
		for (uint32_t i = 0; i < location.n; i++)
			if (ARRAY_PUSH(&reader->stack,
				       reader->tables.frames.items[location.first + i]) < 0)
				return -ENOMEM;
	}
	return 0;
}

static int read_sample(struct pprof_reader *reader, struct reader body)
{
	struct label_set set; /* too large to zero for each sample */
	set.labels = (struct profile_labels){ 0 };
	set.n_extra = reader->stack.n = 0;

	struct field field;
	for (struct reader rest = body; next_field(&rest, &field);) {
		int err = 0;
		if (field.number == SAMPLE_LOCATION)
			err = read_locations(reader, field.body);
		else if (field.number == SAMPLE_LABEL)
			err = read_label(reader, field.body, &set);
		if (err < 0)
			return err;
	}

	struct profile *profile = reader->tables.profile;
	int labels = add_labels(profile, &set), stack = 0;
	while (stack >= 0 && reader->stack.n)
		stack = profile_add_node(profile, stack, reader->stack.items[--reader->stack.n]);
	if (labels < 0 || stack < 0)
		return -ENOMEM;
	if (profile_bytes(profile) > MAX_INPUT_PROFILE_BYTES)
		return -EFBIG;
	struct profile_sample sample = {
		.time_ns = reader->start_ns, .stack = stack, .labels = labels, .cpu = CPU_UNKNOWN
	};
	return pprof_values_add(&reader->values, body, sample);
}

/* A snapshot, such as of a heap, has a time but no duration. */
static int add_span(struct pprof_reader *reader)
{
	struct profile *profile = reader->tables.profile;
	uint64_t duration_ns = reader->header[PPROF_DURATION_NS];
	if (!duration_ns || duration_ns > (uint64_t)(MAX_TIME_NS - reader->start_ns))
		return 0;
	struct profile_span span = { .start_ns = reader->start_ns,
				     .end_ns = reader->start_ns + (int64_t)duration_ns };
	ARRAY_FOR_EACH(sample, &profile->samples)
		span.kept += sample->count;
	return ARRAY_PUSH(&profile->spans, span);
}

static int read_profile(struct pprof_reader *reader, struct reader file)
{
	int err = pprof_tables_read(&reader->tables, file);
	if (err < 0)
		return err;
	read_numbers(file, reader->header, N_PPROF_FIELDS);
	if (reader->header[PPROF_TIME_NS] < MAX_TIME_NS)
		reader->start_ns = (int64_t)reader->header[PPROF_TIME_NS];
	err = pprof_values_prepare(&reader->values, &reader->tables, file, reader->header);
	for (struct field field; err == 0 && next_field(&file, &field);)
		if (field.number == PPROF_SAMPLE)
			err = read_sample(reader, field.body);
	return err ?: add_span(reader);
}

/* There is no magic number, but a file that begins with a few of pprof's fields is meant as one. */
static bool looks_like_pprof(struct reader file)
{
	struct field field;
	for (int i = 0; i < 3; i++)
		if (!next_field(&file, &field) || field.number > N_PPROF_FIELDS)
			return false;
	return true;
}

int input_read_pprof(const void *bytes, size_t size, struct input *ret)
{
	struct reader file = reader_over(bytes, size);
	if (!looks_like_pprof(file))
		return -EMEDIUMTYPE;
	ret->profile = profile_new();
	CLEANUP(pprof_reader_release)
	struct pprof_reader reader = {
		.input = ret,
		.values.input = ret,
		.tables.profile = ret->profile,
		.frames_left = MAX_INPUT_DEPTH + MAX_FRAMES_PER_BYTE * (uint64_t)size,
	};
	int err = ret->profile ? read_profile(&reader, file) : -ENOMEM;
	if (err == -EBADMSG && !*ret->problem.message)
		return error_set(&ret->problem, err,
				 "it is a pprof file that is damaged or cut short");
	if (err == -EFBIG && !*ret->problem.message)
		return error_set(&ret->problem, err, "its tables are too large to hold");
	return err;
}
