#include <zstd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "profile/codec/codec.h"
#include "profile/codec/columns.h"

enum {
	MIN_COMPRESSED_COLUMN = 32,
	COMPRESSION_LEVEL = 1,
};

DEFINE_CLEANUP(ZSTD_CCtx *, ZSTD_freeCCtx)

struct block_encoder {
	struct buffer columns[N_COLUMNS];
	struct block_header header;
	struct predictor predictor;
};

static void put_all(struct buffer *buffer, const uint64_t *values, size_t n)
{
	for (size_t i = 0; i < n; i++)
		put_varint(buffer, values[i]);
}

#define PUT(buffer, ...) \
	put_all(buffer, (uint64_t[]){ __VA_ARGS__ }, ARRAY_SIZE(((uint64_t[]){ __VA_ARGS__ })))

static inline uint64_t fresh_id(uint64_t *highest, uint64_t id)
{
	uint64_t code = id == *highest + 1 ? 0 : id + 1;
	*highest = MAX(*highest, id);
	return code;
}

struct table_sizes profile_table_sizes(const struct profile *profile)
{
	return (struct table_sizes){ profile->strings.offsets.n, profile->files.n,
				     profile->frames.n,		 profile->nodes.n,
				     profile->labels.n,		 profile->events.n };
}

struct block_encoder *block_encoder_new(struct table_sizes base)
{
	struct block_encoder *encoder = calloc(1, sizeof(*encoder));
	if (!encoder)
		return NULL;
	encoder->header = (struct block_header){ .base = base, .end = base, .extent = RANGE_NONE };
	predictor_start(&encoder->predictor, &base);
	return encoder;
}

void block_encoder_free(struct block_encoder *encoder)
{
	for (size_t i = 0; encoder && i < N_COLUMNS; i++)
		ARRAY_RELEASE(&encoder->columns[i].bytes);
	free(encoder);
}

static void put_stack_tables(struct block_encoder *encoder, const struct profile *profile)
{
	struct buffer *columns = encoder->columns;
	struct predictor *predictor = &encoder->predictor;
	for (size_t id = encoder->header.end.files; id < profile->files.n; id++)
		PUT(&columns[COLUMN_FILES], profile->files.items[id].path,
		    profile->files.items[id].build_id);

	for (size_t id = encoder->header.end.frames; id < profile->frames.n; id++) {
		const struct profile_frame *frame = &profile->frames.items[id];
		uint64_t *address = &predictor->addresses[frame->name % N_NAME_SLOTS];
		put_varint(&columns[COLUMN_FRAME_NAMES],
			   fresh_id(&predictor->highest_name, frame->name));
		put_varint(&columns[COLUMN_FRAME_PLACES], zigzag(frame->address - *address));
		*address = frame->address;
		PUT(&columns[COLUMN_FRAME_REST], frame->file, frame->source, frame->line,
		    frame->kind, frame->method, frame->flags);
	}

	for (size_t id = encoder->header.end.nodes; id < profile->nodes.n; id++) {
		struct profile_node node = profile->nodes.items[id];
		bool branches = node.parent != id - 1;
		put_varint(&columns[COLUMN_NODE_FRAMES],
			   fresh_id(&predictor->highest_frame, node.frame) << 1 | branches);
		if (branches)
			put_varint(&columns[COLUMN_NODE_PARENTS], node.parent);
	}
}

static void put_other_tables(struct block_encoder *encoder, const struct profile *profile)
{
	const struct string_table *strings = &profile->strings;
	if (encoder->header.end.strings < strings->offsets.n) {
		size_t offset = strings->offsets.items[encoder->header.end.strings];
		put_raw(&encoder->columns[COLUMN_STRINGS], strings->text.items + offset,
			strings->text.n - offset);
	}
	for (size_t id = encoder->header.end.labels; id < profile->labels.n; id++) {
		const struct profile_labels *labels = &profile->labels.items[id];
		PUT(&encoder->columns[COLUMN_LABELS], zigzag(labels->pid - encoder->predictor.pid),
		    labels->tid ? zigzag((uint64_t)labels->tid - labels->pid) + 1 : 0, labels->uid,
		    labels->flags, labels->comm, labels->thread, labels->cgroup, labels->unit,
		    labels->container, labels->extra);
		PUT(&encoder->columns[COLUMN_LABELS], labels->host, labels->root,
		    labels->executed_ns, labels->program, labels->parent, labels->container_name,
		    labels->pod, labels->namespace);
		encoder->predictor.pid = labels->pid;
	}
	for (size_t id = encoder->header.end.events; id < profile->events.n; id++) {
		const struct profile_event *event = &profile->events.items[id];
		PUT(&encoder->columns[COLUMN_EVENTS], event->period, event->name, event->unit);
	}
}

static void put_sample(struct block_encoder *encoder, const struct profile *profile,
		       const struct profile_sample *sample)
{
	struct buffer *columns = encoder->columns;
	struct cpu_predictor *last = &encoder->predictor.cpus[sample->cpu % N_CPU_SLOTS];
	uint64_t head = (uint64_t)(uint16_t)(sample->cpu + 1) << SAMPLE_CHANGE_BITS;
	if (sample->labels != last->labels) {
		head |= CHANGED_LABELS;
		put_varint(&columns[COLUMN_SAMPLE_LABELS],
			   zigzag((uint64_t)sample->labels - last->labels));
	}
	if (sample->event != last->event || sample->count != last->count) {
		head |= CHANGED_COUNT;
		PUT(&columns[COLUMN_SAMPLE_COUNTS], sample->event, sample->count);
	}
	if (sample->weight != last->weight) {
		head |= CHANGED_WEIGHT;
		put_varint(&columns[COLUMN_SAMPLE_WEIGHTS],
			   zigzag(sample->weight -
				  sample->count * profile->events.items[sample->event].period));
	}
	put_varint(&columns[COLUMN_SAMPLE_HEADS], head);

	int64_t time_ns = valid_time(sample->time_ns);
	uint64_t gap_ns = time_ns - last->time_ns;
	put_varint(&columns[COLUMN_SAMPLE_TIMES], zigzag(gap_ns - last->gap_ns));
	*last = (struct cpu_predictor){ time_ns,	last->time_ns ? gap_ns : 0,
					sample->weight, sample->count,
					sample->labels, sample->event };
	encoder->header.extent =
		range_union(encoder->header.extent, (struct time_range){ time_ns, time_ns + 1 });

	uint64_t *highest = &encoder->predictor.highest_stack;
	put_varint(&columns[COLUMN_SAMPLE_STACKS], sample->stack > *highest
							   ? (sample->stack - *highest) << 1
							   : (uint64_t)sample->stack << 1 | 1);
	*highest = MAX(*highest, sample->stack);
}

static void put_span(struct block_encoder *encoder, struct profile_span span)
{
	span.end_ns = valid_time(span.end_ns);
	span.start_ns = MIN(valid_time(span.start_ns), span.end_ns);
	PUT(&encoder->columns[COLUMN_SPANS], zigzag(span.start_ns - encoder->predictor.span_end_ns),
	    span.end_ns - span.start_ns, span.kept, span.idle, span.lost, span.n_cpus, span.events);
	encoder->predictor.span_end_ns = span.end_ns;
	encoder->header.extent = range_union(encoder->header.extent, span_range(&span));
}

int block_encoder_add(struct block_encoder *encoder, const struct profile *profile)
{
	struct block_encoder before = *encoder;
	put_stack_tables(encoder, profile);
	put_other_tables(encoder, profile);
	ARRAY_FOR_EACH(sample, &profile->samples)
		put_sample(encoder, profile, sample);
	ARRAY_FOR_EACH(span, &profile->spans)
		put_span(encoder, *span);

	struct block_header *header = &encoder->header;
	header->end = profile_table_sizes(profile);
	header->n_samples += profile->samples.n;
	header->n_spans += profile->spans.n;
	header->losses |= profile->losses;
	header->covered =
		(struct time_range){ valid_time(profile->start_ns), valid_time(profile->end_ns) };
	if (!range_is_empty(header->covered))
		header->extent = range_union(header->extent, header->covered);

	bool failed = false;
	for (size_t i = 0; i < N_COLUMNS; i++) {
		failed |= encoder->columns[i].failed;
		before.columns[i].bytes.items = encoder->columns[i].bytes.items;
		before.columns[i].bytes.capacity = encoder->columns[i].bytes.capacity;
	}
	if (failed)
		*encoder = before;
	return failed ? -ENOMEM : 0;
}

size_t block_encoder_bytes(const struct block_encoder *encoder)
{
	size_t bytes = sizeof(*encoder);
	for (size_t i = 0; i < N_COLUMNS; i++)
		bytes += ARRAY_BYTES(&encoder->columns[i].bytes);
	return bytes;
}

struct time_range block_encoder_extent(const struct block_encoder *encoder)
{
	return encoder->header.extent;
}

static void put_column(struct buffer *block, const byte_array *column, ZSTD_CCtx *zstd)
{
	const void *stored = column->items;
	size_t stored_size = column->n;
	CLEANUP(free)
	void *packed = zstd && column->n >= MIN_COMPRESSED_COLUMN ? malloc(column->n) : NULL;
	if (packed) {
		/* It fails where it gains nothing, and then the column stays as it is. */
		size_t size = ZSTD_compressCCtx(zstd, packed, column->n - 1, column->items,
						column->n, COMPRESSION_LEVEL);
		if (!ZSTD_isError(size)) {
			stored = packed;
			stored_size = size;
		}
	}
	PUT(block, column->n, stored_size);
	put_raw(block, stored, stored_size);
}

int block_encoder_write(const struct block_encoder *encoder, bool compress, byte_array *ret)
{
	CLEANUP(ZSTD_freeCCtx) ZSTD_CCtx *zstd = compress ? ZSTD_createCCtx() : NULL;
	uint64_t fields[N_HEADER_FIELDS];
	memcpy(fields, &encoder->header, sizeof(fields));
	struct buffer header = { 0 }, block = { 0 };
	put_all(&header, fields, N_HEADER_FIELDS);

	put_raw(&block, (uint8_t[BLOCK_PREFIX_SIZE]){ BLOCK_VERSION }, BLOCK_PREFIX_SIZE);
	put_column(&block, &header.bytes, NULL);
	ARRAY_RELEASE(&header.bytes);
	for (size_t i = COLUMN_HEADER + 1; i < N_COLUMNS; i++)
		put_column(&block, &encoder->columns[i].bytes, zstd);
	if (header.failed || block.failed) {
		ARRAY_RELEASE(&block.bytes);
		return -ENOMEM;
	}
	uint64_t checksum = XXH3_64bits_withSeed(block.bytes.items + BLOCK_PREFIX_SIZE,
						 block.bytes.n - BLOCK_PREFIX_SIZE, BLOCK_VERSION);
	memcpy(block.bytes.items + 1, &checksum, sizeof(checksum));
	*ret = block.bytes;
	return 0;
}

int block_encode(const struct profile *profile, bool compress, byte_array *ret,
		 struct time_range *ret_extent)
{
	CLEANUP(block_encoder_free)
	struct block_encoder *encoder = block_encoder_new(TABLE_SIZES_EMPTY);
	if (!encoder || block_encoder_add(encoder, profile) < 0)
		return -ENOMEM;
	*ret_extent = encoder->header.extent;
	return block_encoder_write(encoder, compress, ret);
}

int profile_encode(const struct profile *profile, void **ret, size_t *ret_size)
{
	byte_array bytes;
	struct time_range extent;
	int err = block_encode(profile, false, &bytes, &extent);
	if (err < 0)
		return err;
	*ret = bytes.items;
	*ret_size = bytes.n;
	return 0;
}
