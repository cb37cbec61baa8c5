#include <zstd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/reader.h"
#include "profile/codec/codec.h"
#include "profile/codec/columns.h"

enum {
	NODES_AT_ONCE = 256
};

struct stored_column {
	const void *bytes;
	uint64_t stored_size;
	uint64_t size;
};

struct block_decoder {
	ZSTD_DCtx *zstd;
	byte_array buffers[N_COLUMNS];
	struct stored_column stored[N_COLUMNS];
	struct reader columns[N_COLUMNS];
	uint64_t version;
	struct block_header header;
	struct predictor predictor;
};

struct block_decoder *block_decoder_new(void)
{
	return calloc(1, sizeof(struct block_decoder));
}

void block_decoder_free(struct block_decoder *decoder)
{
	if (!decoder)
		return;
	ZSTD_freeDCtx(decoder->zstd);
	for (size_t i = 0; i < N_COLUMNS; i++)
		ARRAY_RELEASE(&decoder->buffers[i]);
	free(decoder);
}

/* reader_uleb(), without a branch on the length for numbers of up to four bytes. */
static inline __attribute__((always_inline)) uint64_t get(struct reader *reader)
{
	uint32_t word;
	if (LIKELY(reader_left(reader) >= sizeof(word))) {
		memcpy(&word, reader->data + reader->position, sizeof(word));
		uint32_t ends = ~word & 0x80808080;
		if (LIKELY(ends)) {
			reader->position += __builtin_ctz(ends) / 8 + 1;
			word &= ends ^ (ends - 1);
			return (word & 0x7f) | (word >> 1 & 0x7f << 7) | (word >> 2 & 0x7f << 14) |
			       (word >> 3 & 0x7f << 21);
		}
	}
	/* On a copy, so that the caller's reader can stay in registers. */
	struct reader copy = *reader;
	uint64_t value = reader_uleb(&copy);
	*reader = copy;
	return value;
}

/* For numbers that mostly have one byte, so that the next need not wait for this one's length. */
static inline __attribute__((always_inline)) uint64_t get_small(struct reader *reader)
{
	if (LIKELY(reader_left(reader) && reader->data[reader->position] < 0x80))
		return reader->data[reader->position++];
	return get(reader);
}

/* @value if it is below @limit. Otherwise 0, and @reader fails. */
static inline uint64_t below(struct reader *reader, uint64_t value, uint64_t limit)
{
	if (LIKELY(value < limit))
		return value;
	reader_fail(reader);
	return 0;
}

static inline uint64_t get_below(struct reader *reader, uint64_t limit)
{
	return below(reader, get(reader), limit);
}

static inline uint32_t get_u32(struct reader *reader)
{
	return get_below(reader, UINT32_MAX + 1ULL);
}

static inline uint64_t fresh_id(uint64_t *highest, uint64_t code)
{
	/* No branch, as nothing predicts it. */
	uint64_t id = code - 1 + (-(uint64_t)!code & (*highest + 2));
	*highest = MAX(*highest, id);
	return id;
}

static int find_columns(struct block_decoder *decoder, const void *bytes, size_t size)
{
	struct reader block = reader_over(bytes, size);
	uint64_t version = reader_uint(&block, 1), checksum = reader_uint(&block, sizeof(checksum));
	if (block.failed || !version ||
	    checksum !=
		    XXH3_64bits_withSeed(block.data + block.position, reader_left(&block), version))
		return -EBADMSG;
	if (version > BLOCK_VERSION)
		return -EPROTONOSUPPORT;
	decoder->version = version;

	uint64_t total = 0;
	for (size_t i = 0; i < N_COLUMNS; i++) {
		struct stored_column *column = &decoder->stored[i];
		column->size = reader_uleb(&block);
		column->stored_size = reader_uleb(&block);
		column->bytes = reader_bytes(&block, column->stored_size);
		total += MIN(column->size, MAX_DECODED_BYTES);
		decoder->columns[i] = reader_over(NULL, 0);
	}
	if (block.failed || reader_left(&block))
		return -EBADMSG;
	return total >= MAX_DECODED_BYTES ? -E2BIG : 0;
}

static int open_columns(struct block_decoder *decoder, enum column first, enum column last)
{
	for (size_t i = first; i <= last; i++) {
		const struct stored_column *column = &decoder->stored[i];
		if (column->size == column->stored_size) {
			decoder->columns[i] = reader_over(column->bytes, column->size);
			continue;
		}
		if (!decoder->zstd)
			decoder->zstd = ZSTD_createDCtx();
		byte_array *buffer = &decoder->buffers[i];
		if (!decoder->zstd || ARRAY_RESERVE(buffer, column->size) < 0)
			return -ENOMEM;
		if (ZSTD_decompressDCtx(decoder->zstd, buffer->items, column->size, column->bytes,
					column->stored_size) != column->size)
			return -EBADMSG;
		decoder->columns[i] = reader_over(buffer->items, column->size);
	}
	return 0;
}

static bool valid_range(struct time_range range)
{
	return range.start_ns >= 0 && range.start_ns <= MAX_TIME_NS && range.end_ns >= 0 &&
	       range.end_ns <= MAX_TIME_NS;
}

static int open_block(struct block_decoder *decoder, const void *bytes, size_t size)
{
	int err = find_columns(decoder, bytes, size)
			  ?: open_columns(decoder, COLUMN_HEADER, COLUMN_HEADER);
	uint64_t fields[N_HEADER_FIELDS];
	for (size_t i = 0; err == 0 && i < N_HEADER_FIELDS; i++)
		fields[i] = get(&decoder->columns[COLUMN_HEADER]);
	if (err == 0)
		memcpy(&decoder->header, fields, sizeof(fields));
	return err;
}

int block_read_outline(struct block_decoder *decoder, const void *bytes, size_t size,
		       struct block_outline *ret)
{
	int err = open_block(decoder, bytes, size);
	if (err < 0)
		return err;
	const struct block_header *header = &decoder->header;
	*ret = (struct block_outline){
		header->base, header->end,
		range_intersection(header->extent, (struct time_range){ 0, MAX_TIME_NS + 1 })
	};
	return 0;
}

/* Checks the header's counts before anything is allocated for them. */
static int check_header(struct block_decoder *decoder, const struct profile *profile,
			bool no_stacks)
{
	const struct block_header *header = &decoder->header;
	const struct table_sizes *base = &header->base, *end = &header->end;
	struct table_sizes have = profile_table_sizes(profile);
	if (no_stacks) {
		have.files = base->files;
		have.frames = base->frames;
		have.nodes = base->nodes;
	}
	if (!table_sizes_equal(have, *base) || !valid_range(header->covered) ||
	    end->events > UINT16_MAX + 1)
		return -EBADMSG;

	const struct {
		uint64_t n;
		enum column column;
		size_t item_size;
	} tables[] = {
		{ end->strings - base->strings, COLUMN_STRINGS, sizeof(uint32_t) },
		{ end->files - base->files, COLUMN_FILES, sizeof(struct profile_file) },
		{ end->frames - base->frames, COLUMN_FRAME_NAMES, sizeof(struct profile_frame) },
		{ end->nodes - base->nodes, COLUMN_NODE_FRAMES, sizeof(struct profile_node) },
		{ end->labels - base->labels, COLUMN_LABELS, sizeof(struct profile_labels) },
		{ end->events - base->events, COLUMN_EVENTS, sizeof(struct profile_event) },
		{ header->n_samples, COLUMN_SAMPLE_HEADS, sizeof(struct profile_sample) },
		{ header->n_spans, COLUMN_SPANS, sizeof(struct profile_span) },
	};
	uint64_t bytes = profile_bytes(profile) + decoder->stored[COLUMN_STRINGS].size;
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		if (tables[i].n > decoder->stored[tables[i].column].size)
			return -EBADMSG;
		bytes += tables[i].n * tables[i].item_size;
	}
	predictor_start(&decoder->predictor, base);
	return bytes > MAX_DECODED_BYTES ? -E2BIG : 0;
}

static int get_strings(struct block_decoder *decoder, struct string_table *strings)
{
	struct reader *reader = &decoder->columns[COLUMN_STRINGS];
	size_t n = decoder->header.end.strings - strings->offsets.n;
	if (ARRAY_RESERVE(&strings->text, reader->size) < 0 ||
	    ARRAY_RESERVE(&strings->offsets, n) < 0)
		return -ENOMEM;
	for (size_t i = 0; i < n; i++) {
		strings->offsets.items[strings->offsets.n++] = strings->text.n + reader->position;
		reader_string(reader);
	}
	if (reader->size)
		memcpy(strings->text.items + strings->text.n, reader->data, reader->size);
	strings->text.n += reader->size;
	return 0;
}

/* This and the next work on copies of the readers, which can stay in registers. */
static void get_frames(struct block_decoder *decoder, struct profile_frame *frames)
{
	const struct table_sizes end = decoder->header.end;
	struct reader names = decoder->columns[COLUMN_FRAME_NAMES],
		      places = decoder->columns[COLUMN_FRAME_PLACES],
		      rest = decoder->columns[COLUMN_FRAME_REST];
	uint64_t highest_name = decoder->predictor.highest_name;
	for (size_t id = decoder->header.base.frames; id < end.frames; id++) {
		struct profile_frame *frame = &frames[id];
		frame->name = below(&names, fresh_id(&highest_name, get(&names)), end.strings);
		uint64_t *address = &decoder->predictor.addresses[frame->name % N_NAME_SLOTS];
		frame->address = *address += unzigzag(get(&places));
		frame->file = below(&rest, get_small(&rest), end.files);
		frame->source = below(&rest, get_small(&rest), end.strings);
		frame->line = below(&rest, get_small(&rest), UINT32_MAX + 1ULL);
		frame->kind = below(&rest, get_small(&rest), N_FRAME_KINDS);
		frame->method = below(&rest, get_small(&rest), N_FRAME_METHODS);
		frame->flags = below(&rest, get_small(&rest), UINT32_MAX + 1ULL);
	}
	decoder->columns[COLUMN_FRAME_NAMES] = names;
	decoder->columns[COLUMN_FRAME_PLACES] = places;
	decoder->columns[COLUMN_FRAME_REST] = rest;
}

/* Nothing predicts which nodes branch, so those are first listed, and then given their parents. */
static void get_nodes(struct block_decoder *decoder, struct profile_node *nodes)
{
	struct reader frames = decoder->columns[COLUMN_NODE_FRAMES],
		      parents = decoder->columns[COLUMN_NODE_PARENTS];
	const struct table_sizes end = decoder->header.end;
	uint64_t highest_frame = decoder->predictor.highest_frame;
	for (size_t id = decoder->header.base.nodes; id < end.nodes;) {
		uint32_t branches[NODES_AT_ONCE];
		size_t n_branches = 0;
		for (size_t last = MIN(id + NODES_AT_ONCE, end.nodes); id < last; id++) {
			uint64_t code = get(&frames);
			nodes[id].frame =
				below(&frames, fresh_id(&highest_frame, code >> 1), end.frames);
			nodes[id].parent = id - 1;
			branches[n_branches] = id;
			n_branches += code & 1;
		}
		for (size_t i = 0; i < n_branches; i++)
			nodes[branches[i]].parent = get_below(&parents, branches[i]);
	}
	decoder->columns[COLUMN_NODE_FRAMES] = frames;
	decoder->columns[COLUMN_NODE_PARENTS] = parents;
}

static int get_stack_tables(struct block_decoder *decoder, struct profile *profile)
{
	const struct table_sizes *end = &decoder->header.end;
	int err = open_columns(decoder, COLUMN_FILES, COLUMN_NODE_PARENTS);
	if (err < 0)
		return err;
	if (ARRAY_RESERVE(&profile->files, end->files - profile->files.n) < 0 ||
	    ARRAY_RESERVE(&profile->frames, end->frames - profile->frames.n) < 0 ||
	    ARRAY_RESERVE(&profile->nodes, end->nodes - profile->nodes.n) < 0)
		return -ENOMEM;

	while (profile->files.n < end->files) {
		struct profile_file *file = &profile->files.items[profile->files.n++];
		file->path = get_below(&decoder->columns[COLUMN_FILES], end->strings);
		file->build_id = get_below(&decoder->columns[COLUMN_FILES], end->strings);
	}
	get_frames(decoder, profile->frames.items);
	profile->frames.n = end->frames;
	get_nodes(decoder, profile->nodes.items);
	profile->nodes.n = end->nodes;
	return 0;
}

static void get_labels(struct block_decoder *decoder, struct profile_labels *labels)
{
	struct reader *reader = &decoder->columns[COLUMN_LABELS];
	labels->pid = decoder->predictor.pid += unzigzag(get(reader));
	uint64_t tid_code = get(reader);
	labels->tid = tid_code ? labels->pid + unzigzag(tid_code - 1) : 0;
	labels->uid = get_u32(reader);
	labels->flags = get_u32(reader);
	uint32_t *strings[] = { &labels->comm, &labels->thread,	   &labels->cgroup,
				&labels->unit, &labels->container, &labels->extra };
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		*strings[i] = get_below(reader, decoder->header.end.strings);
	bool has_origin = decoder->version >= 2;
	labels->host = has_origin ? get_u32(reader) : 0;
	labels->root = has_origin ? get_u32(reader) : 0;
	labels->executed_ns = has_origin ? (int64_t)(get(reader) & MAX_TIME_NS) : 0;
	uint32_t *names[] = { &labels->program, &labels->parent, &labels->container_name,
			      &labels->pod, &labels->namespace };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		*names[i] = has_origin ? get_below(reader, decoder->header.end.strings) : 0;
	labels->unused = 0;
}

static int get_other_tables(struct block_decoder *decoder, struct profile *profile)
{
	const struct table_sizes *end = &decoder->header.end;
	int err = open_columns(decoder, COLUMN_STRINGS, COLUMN_STRINGS)
			  ?: open_columns(decoder, COLUMN_LABELS, COLUMN_EVENTS);
	if (err < 0)
		return err;
	if (get_strings(decoder, &profile->strings) < 0 ||
	    ARRAY_RESERVE(&profile->labels, end->labels - profile->labels.n) < 0 ||
	    ARRAY_RESERVE(&profile->events, end->events - profile->events.n) < 0)
		return -ENOMEM;

	while (profile->labels.n < end->labels)
		get_labels(decoder, &profile->labels.items[profile->labels.n++]);
	while (profile->events.n < end->events) {
		struct reader *reader = &decoder->columns[COLUMN_EVENTS];
		struct profile_event *event = &profile->events.items[profile->events.n++];
		event->period = get(reader);
		event->name = get_below(reader, end->strings);
		event->unit = get_below(reader, N_EVENT_UNITS);
	}
	return 0;
}

static void get_changes(struct block_decoder *decoder, const struct profile *profile, uint64_t head,
			struct cpu_predictor *last)
{
	struct reader *columns = decoder->columns;
	if (head & CHANGED_LABELS)
		last->labels = below(&columns[COLUMN_SAMPLE_LABELS],
				     last->labels + unzigzag(get(&columns[COLUMN_SAMPLE_LABELS])),
				     profile->labels.n);
	if (head & CHANGED_COUNT) {
		last->event = get_below(&columns[COLUMN_SAMPLE_COUNTS], profile->events.n);
		last->count = get_u32(&columns[COLUMN_SAMPLE_COUNTS]);
	}
	if (head & CHANGED_WEIGHT)
		last->weight = last->count * profile->events.items[last->event].period +
			       unzigzag(get(&columns[COLUMN_SAMPLE_WEIGHTS]));
}

static void get_sample_stacks(struct block_decoder *decoder, struct profile_sample *samples)
{
	struct reader stacks = decoder->columns[COLUMN_SAMPLE_STACKS];
	uint64_t highest = decoder->predictor.highest_stack;
	for (size_t i = 0; i < decoder->header.n_samples; i++) {
		uint64_t code = get(&stacks);
		samples[i].stack = below(&stacks, (code >> 1) + (code & 1 ? 0 : highest),
					 decoder->header.end.nodes);
		highest = MAX(highest, samples[i].stack);
	}
	decoder->columns[COLUMN_SAMPLE_STACKS] = stacks;
}

static int get_samples(struct block_decoder *decoder, struct profile *profile, bool no_stacks)
{
	if (!decoder->header.n_samples)
		return 0;
	int err = open_columns(decoder, COLUMN_SAMPLE_HEADS,
			       no_stacks ? COLUMN_SAMPLE_TIMES : COLUMN_SAMPLE_STACKS)
			  ?: open_columns(decoder, COLUMN_SAMPLE_LABELS, COLUMN_SAMPLE_WEIGHTS);
	if (err < 0)
		return err;
	if (ARRAY_RESERVE(&profile->samples, decoder->header.n_samples) < 0)
		return -ENOMEM;

	struct profile_sample *samples = profile->samples.items + profile->samples.n;
	struct reader heads = decoder->columns[COLUMN_SAMPLE_HEADS],
		      times = decoder->columns[COLUMN_SAMPLE_TIMES];
	for (size_t i = 0; i < decoder->header.n_samples; i++) {
		uint64_t head = get_small(&heads);
		uint16_t cpu = (head >> SAMPLE_CHANGE_BITS) - 1;
		struct cpu_predictor *last = &decoder->predictor.cpus[cpu % N_CPU_SLOTS];
		get_changes(decoder, profile, head, last);
		uint64_t gap_ns = last->gap_ns + unzigzag(get(&times));
		last->gap_ns = last->time_ns ? gap_ns : 0;
		last->time_ns = below(&times, last->time_ns + gap_ns, MAX_TIME_NS + 1);
		samples[i] = (struct profile_sample){ .time_ns = (int64_t)last->time_ns,
						      .weight = last->weight,
						      .count = last->count,
						      .labels = last->labels,
						      .event = last->event,
						      .cpu = cpu };
	}
	decoder->columns[COLUMN_SAMPLE_HEADS] = heads;
	decoder->columns[COLUMN_SAMPLE_TIMES] = times;
	if (!no_stacks)
		get_sample_stacks(decoder, samples);
	profile->samples.n += decoder->header.n_samples;
	return 0;
}

static int get_spans(struct block_decoder *decoder, struct profile *profile)
{
	int err = open_columns(decoder, COLUMN_SPANS, COLUMN_SPANS)
			  ?: ARRAY_RESERVE(&profile->spans, decoder->header.n_spans);
	if (err < 0)
		return err;
	struct reader *reader = &decoder->columns[COLUMN_SPANS];
	uint64_t end_ns = 0;
	for (size_t i = 0; i < decoder->header.n_spans; i++) {
		struct profile_span *span = &profile->spans.items[profile->spans.n++];
		uint64_t start_ns = below(reader, end_ns + unzigzag(get(reader)), MAX_TIME_NS + 1);
		end_ns = start_ns + get_below(reader, MAX_TIME_NS + 1 - start_ns);
		*span = (struct profile_span){ .start_ns = (int64_t)start_ns,
					       .end_ns = (int64_t)end_ns };
		span->kept = get(reader);
		span->idle = get(reader);
		span->lost = get(reader);
		span->n_cpus = get_u32(reader);
		if (decoder->version >= 2)
			span->events = get_below(reader, decoder->header.end.strings);
	}
	return 0;
}

int block_decode(struct block_decoder *decoder, const void *bytes, size_t size,
		 const struct block_needs *needs, struct profile *profile)
{
	int err = open_block(decoder, bytes, size)
			  ?: check_header(decoder, profile, needs->no_stacks);
	err = err ?: get_other_tables(decoder, profile);
	if (err == 0 && !needs->no_stacks)
		err = get_stack_tables(decoder, profile);
	if (err == 0 && range_overlaps(decoder->header.extent, needs->range))
		err = get_samples(decoder, profile, needs->no_stacks)
			      ?: get_spans(decoder, profile);
	if (err < 0)
		return err;

	for (size_t i = 0; i < N_COLUMNS; i++)
		if (decoder->columns[i].failed || reader_left(&decoder->columns[i]))
			return -EBADMSG;
	profile->start_ns = decoder->header.covered.start_ns;
	profile->end_ns = decoder->header.covered.end_ns;
	profile->losses |= decoder->header.losses;
	return 0;
}

int profile_decode(const void *bytes, size_t size, struct profile **ret)
{
	CLEANUP(block_decoder_free) struct block_decoder *decoder = block_decoder_new();
	CLEANUP(profile_free) struct profile *profile = profile_new();
	if (!decoder || !profile)
		return -ENOMEM;
	int err = block_decode(decoder, bytes, size, &(struct block_needs){ .range = RANGE_ALL },
			       profile);
	if (err < 0)
		return err;
	*ret = TAKE(profile);
	return 0;
}
