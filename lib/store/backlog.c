#include "store/backlog.h"

#include <utlist.h>

/* No daemon is silent for this long, so the clock was stepped or the machine slept. */
#define MAX_SPAN_NS (10 * NS_PER_MINUTE)

static void recount(struct backlog *backlog, struct waiting_block *waiting)
{
	backlog->memory -= waiting->memory;
	waiting->memory = sizeof(*waiting) + ARRAY_BYTES(&waiting->block.parts) +
			  ARRAY_BYTES(&waiting->block.bytes) +
			  (waiting->encoder ? block_encoder_bytes(waiting->encoder) : 0);
	backlog->memory += waiting->memory;
}

static void remove_block(struct backlog *backlog, struct waiting_block *waiting)
{
	DL_DELETE(backlog->blocks, waiting);
	backlog->memory -= waiting->memory;
	backlog->n_samples -= waiting->n_samples;
	block_release(&waiting->block);
	block_encoder_free(waiting->encoder);
	free(waiting);
}

void backlog_release(struct backlog *backlog)
{
	struct waiting_block *waiting, *next;
	DL_FOREACH_SAFE(backlog->blocks, waiting, next)
		remove_block(backlog, waiting);
}

void block_array_release(block_array *blocks)
{
	ARRAY_FOR_EACH(block, blocks)
		block_release(block);
	ARRAY_RELEASE(blocks);
}

/* If it is the open one, the next take starts another, with a full copy of the live tables. */
static void drop_segment(struct backlog *backlog, int64_t segment)
{
	struct waiting_block *waiting, *next;
	DL_FOREACH_SAFE(backlog->blocks, waiting, next) {
		if (waiting->block.segment != segment)
			continue;
		backlog->n_dropped += waiting->n_samples;
		remove_block(backlog, waiting);
	}
	if (backlog->segment == segment)
		backlog->segment = 0;
}

/* Spares the newest segment, however large: that is what a live query is about. */
static void keep_within_limit(struct backlog *backlog)
{
	while (backlog->memory > MAX_BACKLOG_BYTES) {
		struct waiting_block *oldest = backlog->blocks;
		while (oldest && backlog->claimed &&
		       oldest->block.segment == backlog->claimed->block.segment)
			oldest = oldest->next;
		if (!oldest || oldest->block.segment == backlog->blocks->prev->block.segment)
			return;
		drop_segment(backlog, oldest->block.segment);
	}
}

/* Adds @extent, which lies within one minute, to the part for that minute. */
static int add_to_part(part_array *parts, struct time_range extent, uint64_t records)
{
	struct time_range window = level_window(LEVEL_EXACT, extent.start_ns);
	for (size_t i = parts->n; i-- > 0;) {
		struct part *part = &parts->items[i];
		if (range_contains(window, part->extent)) {
			part->extent = range_union(part->extent, extent);
			part->records += records;
			return 0;
		}
	}
	return ARRAY_PUSH(parts, (struct part){ .extent = extent, .records = records });
}

static int add_samples_to_parts(part_array *parts, const struct profile *live)
{
	const struct profile_sample *samples = live->samples.items;
	for (size_t first = 0, i = 0; first < live->samples.n; first = i) {
		struct time_range window =
			level_window(LEVEL_EXACT, valid_time(samples[first].time_ns));
		struct time_range extent = RANGE_NONE;
		for (; i < live->samples.n; i++) {
			int64_t time_ns = valid_time(samples[i].time_ns);
			struct time_range moment = { time_ns, time_ns + 1 };
			if (!range_contains(window, moment))
				break;
			extent = range_union(extent, moment);
		}
		if (add_to_part(parts, extent, i - first) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int add_span_to_parts(part_array *parts, struct profile_span *span)
{
	span->end_ns = valid_time(span->end_ns);
	span->start_ns = MAX(valid_time(span->start_ns), span->end_ns - MAX_SPAN_NS);
	span->start_ns = MIN(span->start_ns, span->end_ns);
	for (struct time_range rest = span_range(span); !range_is_empty(rest);) {
		struct time_range window = level_window(LEVEL_EXACT, rest.start_ns);
		if (add_to_part(parts, range_intersection(rest, window), 0) < 0)
			return -ENOMEM;
		rest.start_ns = window.end_ns;
	}
	return 0;
}

static int add_to_block(struct waiting_block *waiting, const struct profile *live)
{
	/* Copies, so that a failure changes nothing. */
	part_array parts = { 0 };
	struct profile view = *live;
	view.start_ns = view.end_ns = 0;
	memset(&view.spans, 0, sizeof(view.spans));

	int err = 0;
	ARRAY_FOR_EACH(part, &waiting->block.parts)
		err = err ?: ARRAY_PUSH(&parts, *part);
	ARRAY_FOR_EACH(original, &live->spans) {
		struct profile_span span = *original;
		err = err ?: add_span_to_parts(&parts, &span) ?: ARRAY_PUSH(&view.spans, span);
	}
	err = err ?: add_samples_to_parts(&parts, live) ?: block_encoder_add(waiting->encoder, &view);
	ARRAY_RELEASE(&view.spans);
	if (err < 0) {
		ARRAY_RELEASE(&parts);
		return err;
	}
	ARRAY_RELEASE(&waiting->block.parts);
	waiting->block.parts = parts;
	waiting->block.extent = block_encoder_extent(waiting->encoder);
	return 0;
}

static struct waiting_block *start_block(struct backlog *backlog)
{
	struct waiting_block *waiting = calloc(1, sizeof(*waiting));
	struct block_encoder *encoder =
		block_encoder_new(backlog->segment ? backlog->segment_tables : TABLE_SIZES_EMPTY);
	if (!waiting || !encoder) {
		free(waiting);
		block_encoder_free(encoder);
		return NULL;
	}
	waiting->encoder = encoder;
	waiting->block.id = ++backlog->last_id;
	waiting->block.segment = backlog->segment ?: waiting->block.id;
	DL_APPEND(backlog->blocks, waiting);
	return waiting;
}

static int add_live(struct backlog *backlog, const struct profile *live)
{
	struct waiting_block *waiting = backlog->blocks ? backlog->blocks->prev : NULL;
	if (!backlog->blocks || waiting->sealed || waiting->block.segment != backlog->segment)
		waiting = start_block(backlog);
	if (!waiting)
		return -ENOMEM;
	int err = add_to_block(waiting, live);
	if (err < 0) {
		if (!waiting->block.parts.n)
			remove_block(backlog, waiting);
		return err;
	}

	if (!backlog->segment) {
		backlog->segment = waiting->block.segment;
		backlog->segment_extent = RANGE_NONE;
		backlog->segment_samples = 0;
	}
	backlog->segment_tables = profile_table_sizes(live);
	backlog->segment_extent = range_union(backlog->segment_extent, waiting->block.extent);
	backlog->segment_samples += live->samples.n;
	uint64_t n_samples = 0;
	ARRAY_FOR_EACH(sample, &live->samples)
		n_samples += sample->count;
	waiting->n_samples += n_samples;
	backlog->n_samples += n_samples;
	recount(backlog, waiting);
	return 0;
}

int backlog_take(struct backlog *backlog, struct profile *live, bool last)
{
	int err = live->samples.n || live->spans.n ? add_live(backlog, live) : 0;
	if (err < 0)
		return err;
	live->samples.n = live->spans.n = 0;
	if (last)
		backlog->segment = 0;
	keep_within_limit(backlog);
	return 0;
}

struct waiting_block *backlog_claim(struct backlog *backlog, int64_t after)
{
	struct waiting_block *waiting = backlog->blocks;
	while (waiting && waiting->block.id <= after)
		waiting = waiting->next;
	if (waiting)
		waiting->sealed = true;
	return backlog->claimed = waiting;
}

void backlog_return(struct backlog *backlog, byte_array bytes, bool written)
{
	struct waiting_block *waiting = TAKE(backlog->claimed);
	if (waiting->encoder && bytes.n) {
		block_encoder_free(TAKE(waiting->encoder));
		waiting->block.bytes = bytes;
		recount(backlog, waiting);
	}
	if (written)
		remove_block(backlog, waiting);
}

void backlog_drop_dependents(struct backlog *backlog)
{
	const struct waiting_block *oldest = backlog->blocks;
	if (!oldest)
		backlog->segment = 0;
	else if (oldest->block.id != oldest->block.segment)
		drop_segment(backlog, oldest->block.segment);
}

int64_t backlog_first_unfinished(const struct backlog *backlog)
{
	if (backlog->blocks)
		return backlog->blocks->block.segment;
	return backlog->segment ?: backlog->last_id + 1;
}

static int copy_block(const struct waiting_block *waiting, int64_t id_base, struct block *copy)
{
	const struct block *block = &waiting->block;
	*copy = (struct block){ .id = id_base + block->id,
				.segment = id_base + block->segment,
				.extent = block->extent };
	ARRAY_FOR_EACH(part, &block->parts)
		if (ARRAY_PUSH(&copy->parts, (struct part){ .segment = copy->segment,
							    .extent = part->extent,
							    .records = part->records }) < 0)
			return -ENOMEM;
	if (waiting->encoder)
		return block_encoder_write(waiting->encoder, false, &copy->bytes);
	copy->bytes.items = malloc(block->bytes.n);
	if (!copy->bytes.items)
		return -ENOMEM;
	memcpy(copy->bytes.items, block->bytes.items, block->bytes.n);
	copy->bytes.n = copy->bytes.capacity = block->bytes.n;
	return 0;
}

int backlog_copy(const struct backlog *backlog, struct time_range range, int64_t id_base,
		 block_array *copies)
{
	const struct waiting_block *next = backlog->blocks, *waiting;
	DL_FOREACH(backlog->blocks, waiting) {
		if (next->block.segment != waiting->block.segment)
			next = waiting;
		if (!range_overlaps(waiting->block.extent, range))
			continue;
		for (; next != waiting->next; next = next->next)
			if (ARRAY_RESERVE(copies, 1) < 0 ||
			    copy_block(next, id_base, &copies->items[copies->n++]) < 0)
				return -ENOMEM;
	}
	return 0;
}
