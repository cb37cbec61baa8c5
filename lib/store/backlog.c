#include "store/backlog.h"

#include <utlist.h>

#include "profile/measures.h"
#include "profile/merge.h"
#include "profile/shrink.h"
#include "profile/spans.h"

/* No daemon is silent for this long, so the clock was stepped or the machine slept. */
#define MAX_SPAN_NS (10 * NS_PER_MINUTE)

/* Of the blocks that tell of dropped samples: about a week of them. */
#define MAX_LOSS_BYTES (MAX_BACKLOG_BYTES / 4)

enum {
	MAX_LOSS_SPANS = 64, /* in one block */
	/* A sample that adds more than this to the tables is worth folding. */
	HEAVY_SAMPLE_BYTES = 64,
	MIN_HEAVY_BYTES = 32 * KIB,
	/* What folding leaves, by profile_size(). About a third of that is stored. */
	FOLDED_SAMPLE_SIZE = 256,
	MIN_FOLDED_SIZE = 32 * KIB,
	/* A part's records count this many new nodes as one, if that makes more. */
	NODES_PER_RECORD = 32,
};

static void recount(struct backlog *backlog, struct waiting_block *waiting)
{
	backlog->memory -= waiting->memory;
	waiting->memory = sizeof(*waiting) + ARRAY_BYTES(&waiting->block.parts) +
			  ARRAY_BYTES(&waiting->block.bytes) + ARRAY_BYTES(&waiting->spans) +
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
	ARRAY_RELEASE(&waiting->spans);
	free(waiting);
}

void backlog_release(struct backlog *backlog)
{
	struct waiting_block *waiting, *next;
	DL_FOREACH_SAFE(backlog->blocks, waiting, next)
		remove_block(backlog, waiting);
	string_table_release(&backlog->event_lists);
}

void block_array_release(block_array *blocks)
{
	ARRAY_FOR_EACH(block, blocks)
		block_release(block);
	ARRAY_RELEASE(blocks);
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
		size_t n_measured = 0;
		for (; i < live->samples.n; i++) {
			int64_t time_ns = valid_time(samples[i].time_ns);
			struct time_range moment = { time_ns, time_ns + 1 };
			if (!range_contains(window, moment))
				break;
			extent = range_union(extent, moment);
			n_measured += sample_is_measured(live, &samples[i]);
		}
		if (add_to_part(parts, extent, sample_records(i - first, n_measured)) < 0)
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

static int add_to_block(struct waiting_block *waiting, const struct profile *live, size_t n_nodes)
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
	err = err ?: add_samples_to_parts(&parts, live);
	/* Deep stacks are more work to read than their number shows. */
	if (parts.n && n_nodes / NODES_PER_RECORD > live->samples.n)
		parts.items[parts.n - 1].records += n_nodes / NODES_PER_RECORD - live->samples.n;
	err = err ?: block_encoder_add(waiting->encoder, &view);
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

static struct table_sizes known_tables(const struct backlog *backlog)
{
	return backlog->segment ? backlog->segment_tables : TABLE_SIZES_EMPTY;
}

static struct waiting_block *start_block(struct backlog *backlog)
{
	struct waiting_block *waiting = calloc(1, sizeof(*waiting));
	struct block_encoder *encoder = block_encoder_new(known_tables(backlog));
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

/* Within a minute, the time of a loss need not be known. */
static int keep_span(struct waiting_block *waiting, struct profile_span span)
{
	if (waiting->is_loss && waiting->spans.n) {
		struct profile_span *last = &waiting->spans.items[waiting->spans.n - 1];
		struct time_range minute = level_window(LEVEL_EXACT, valid_time(last->start_ns));
		if (span_continues(last, &span) && range_contains(minute, span_range(&span))) {
			span_extend(last, &span);
			return 0;
		}
	}
	return ARRAY_PUSH(&waiting->spans, span);
}

static int keep_spans(struct backlog *backlog, struct waiting_block *waiting,
		      const struct profile *live)
{
	ARRAY_FOR_EACH(original, &live->spans) {
		const char *events = profile_string(live, original->events);
		int id = string_table_add(&backlog->event_lists, events, strlen(events));
		struct profile_span span = *original;
		span.events = id;
		if (id < 0 || keep_span(waiting, span) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int add_live(struct backlog *backlog, const struct profile *live)
{
	struct waiting_block *waiting = backlog->blocks ? backlog->blocks->prev : NULL;
	if (!backlog->blocks || waiting->sealed || waiting->block.segment != backlog->segment)
		waiting = start_block(backlog);
	if (!waiting)
		return -ENOMEM;
	size_t n_spans = waiting->spans.n, n_nodes = live->nodes.n - known_tables(backlog).nodes;
	int err = keep_spans(backlog, waiting, live) ?: add_to_block(waiting, live, n_nodes);
	if (err < 0) {
		waiting->spans.n = n_spans;
		if (!waiting->block.parts.n) {
			remove_block(backlog, waiting);
			backlog->last_id--; /* a reader takes a missing id for a lost block */
		}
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
	ARRAY_FOR_EACH(span, &live->spans)
		n_samples += span->kept;
	waiting->n_samples += n_samples;
	backlog->n_samples += n_samples;
	recount(backlog, waiting);
	return 0;
}

/* Makes the bytes of a loss anew from its spans. */
static int encode_loss(struct backlog *backlog, struct waiting_block *loss)
{
	block_release(&loss->block);
	CLEANUP(profile_free) struct profile *profile = profile_new();
	loss->encoder = block_encoder_new(TABLE_SIZES_EMPTY);
	if (!profile || !loss->encoder)
		return -ENOMEM;
	ARRAY_FOR_EACH(original, &loss->spans) {
		struct profile_span span = *original;
		int events = profile_add_string(
			profile, string_table_get(&backlog->event_lists, span.events));
		span.events = events;
		if (events < 0 || ARRAY_PUSH(&profile->spans, span) < 0)
			return -ENOMEM;
	}
	int err = add_to_block(loss, profile, 0)
			  ?: block_encoder_write(loss->encoder, false, &loss->block.bytes);
	block_encoder_free(TAKE(loss->encoder));
	recount(backlog, loss);
	return err;
}

/* The loss before @first, if that has room, or else a new one in its place. */
static struct waiting_block *find_loss(struct backlog *backlog, struct waiting_block *first)
{
	struct waiting_block *loss = first == backlog->blocks ? NULL : first->prev;
	if (loss && loss->is_loss && loss != backlog->claimed && loss->spans.n < MAX_LOSS_SPANS)
		return loss;
	loss = malloc(sizeof(*loss));
	if (!loss)
		return NULL;
	*loss = (struct waiting_block){
		.block = { .id = first->block.id, .segment = first->block.id },
		.sealed = true,
		.is_loss = true,
	};
	DL_PREPEND_ELEM(backlog->blocks, first, loss);
	return loss;
}

/* Drops @first, and the rest of its segment. */
static void drop_segment(struct backlog *backlog, struct waiting_block *first)
{
	int64_t segment = first->block.segment;
	struct waiting_block *loss = find_loss(backlog, first);
	for (struct waiting_block *waiting = first, *next;
	     waiting && waiting->block.segment == segment; waiting = next) {
		next = waiting->next;
		ARRAY_FOR_EACH(span, &waiting->spans) {
			span->lost += span->kept;
			span->kept = 0;
			if (loss)
				keep_span(loss, *span);
		}
		backlog->n_dropped += waiting->n_samples;
		remove_block(backlog, waiting);
	}
	if (loss && (!loss->spans.n || encode_loss(backlog, loss) < 0))
		remove_block(backlog, loss);
	if (backlog->segment == segment)
		backlog_end_segment(backlog);
}

/* Spares the newest segment, however large: that is what a live query is about. */
static bool drop_oldest(struct backlog *backlog)
{
	struct waiting_block *waiting, *oldest_loss = NULL;
	size_t loss_bytes = 0;
	DL_FOREACH(backlog->blocks, waiting) {
		if (backlog->claimed && waiting->block.segment == backlog->claimed->block.segment)
			continue;
		if (!waiting->is_loss)
			break;
		oldest_loss = oldest_loss ?: waiting;
		loss_bytes += waiting->memory;
	}
	if (loss_bytes > MAX_LOSS_BYTES)
		remove_block(backlog, oldest_loss);
	else if (waiting && waiting->block.segment != backlog->blocks->prev->block.segment)
		drop_segment(backlog, waiting);
	else
		return false;
	return true;
}

/* Roughly what the new records of @live take in a block, before it is compressed. */
static size_t new_table_bytes(const struct backlog *backlog, const struct profile *live)
{
	struct table_sizes known = known_tables(backlog);
	const struct string_table *strings = &live->strings;
	size_t text = known.strings < strings->offsets.n
			      ? strings->text.n - strings->offsets.items[known.strings]
			      : 0;
	return text + 2 * (live->nodes.n - known.nodes) +
	       10 * (live->frames.n - known.frames + live->labels.n - known.labels);
}

/* Adds the samples with less detail, as a segment of their own. */
static int add_folded(struct backlog *backlog, const struct profile *live)
{
	CLEANUP(profile_free) struct profile *folded = NULL;
	struct selector selector = SELECTOR_EXACT;
	selector.is_for_store = true;
	int err = profile_select(live, &selector, &folded);
	err = err
		      ?: profile_shrink(&folded,
					MIN_FOLDED_SIZE + FOLDED_SAMPLE_SIZE * live->samples.n,
					&(struct shrinking){ .leaves_tallies = true });
	if (err < 0)
		return err;

	backlog_end_segment(backlog);
	err = add_live(backlog, folded);
	backlog_end_segment(backlog);
	return err;
}

bool backlog_is_pressed(const struct backlog *backlog, const struct profile *live)
{
	return backlog->memory + new_table_bytes(backlog, live) > MAX_BACKLOG_BYTES / 2;
}

int backlog_take(struct backlog *backlog, struct profile *live, bool last)
{
	size_t bytes = new_table_bytes(backlog, live);
	int err = 0;
	if (live->samples.n && backlog_is_pressed(backlog, live) &&
	    bytes > MAX(HEAVY_SAMPLE_BYTES * live->samples.n, MIN_HEAVY_BYTES))
		err = add_folded(backlog, live);
	else if (live->samples.n || live->spans.n)
		err = add_live(backlog, live);
	if (err < 0)
		return err;
	live->samples.n = live->spans.n = 0;
	if (last)
		backlog_end_segment(backlog);
	while (backlog->memory > MAX_BACKLOG_BYTES && drop_oldest(backlog))
		continue;
	return 0;
}

void backlog_end_segment(struct backlog *backlog)
{
	backlog->segment = 0;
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
	struct waiting_block *oldest = backlog->blocks;
	if (!oldest)
		backlog_end_segment(backlog);
	else if (oldest->block.id != oldest->block.segment)
		drop_segment(backlog, oldest);
}

int64_t backlog_first_unwritten(const struct backlog *backlog)
{
	return backlog->blocks ? backlog->blocks->block.id : backlog->last_id + 1;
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
