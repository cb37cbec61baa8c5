#include "fleet/clickhouse/function_rows.h"

#include "analysis/frames.h"
#include "base/clock.h"
#include "fleet/clickhouse/row_binary.h"

enum {
	/* A window's count and its sums must be stored together, and past a million rows ClickHouse
	 * cuts an insert in two. */
	MAX_ROWS = 500000,
	N_COLUMNS = 13,
};

bool has_function_sums(const char *event)
{
	return strcmp(event, EVENT_HEAP_LIVE) != 0 && strcmp(event, EVENT_OFF_CPU) != 0 &&
	       strcmp(event, EVENT_WALL) != 0;
}

void function_rows_release(struct function_rows *rows)
{
	string_table_release(&rows->events);
	INTERNED_RELEASE(&rows->rows);
	ARRAY_RELEASE(&rows->costs);
	*rows = (struct function_rows){ 0 };
}

void flat_window_release_cleanup(struct flat_window *flat)
{
	profile_free(flat->profile);
	flat_sums_release_cleanup(&flat->sums);
}

/* With only what a fleet keeps, so that frames are one here if they are one there. */
static int copy_frame(struct profile *flat, const struct profile *window,
		      const struct profile_frame *frame)
{
	int name = profile_add_string(flat, profile_string(window, frame->name));
	int file = profile_add_file(flat, frame_path(window, frame), "");
	int source = profile_add_string(flat, profile_string(window, frame->source));
	struct profile_frame copy = { .name = name,
				      .file = file,
				      .source = source,
				      .kind = frame->kind,
				      .flags = frame->flags };
	return (name | file | source) < 0 ? -ENOMEM : profile_add_frame(flat, &copy);
}

static int add_stacks(const struct profile *window, const int *stacks, struct flat_window *flat)
{
	CLEANUP(free) int *events = calloc(window->events.n, sizeof(*events));
	int id = events ? 0 : -ENOMEM;
	for (size_t i = 1; id >= 0 && i < window->events.n; i++) {
		const struct profile_event *event = &window->events.items[i];
		const char *name = profile_string(window, event->name);
		if (has_function_sums(name))
			id = events[i] = profile_add_event(flat->profile, name, event->unit, 0);
	}
	for (size_t i = 0; id >= 0 && i < window->samples.n; i++) {
		const struct profile_sample *sample = &window->samples.items[i];
		const struct flat_key key = { .stack = stacks[sample->stack],
					      .event = events[sample->event],
					      .kind = FLAT_STACK };
		const struct flat_cost cost = { .self = { sample->count, sample->weight } };
		if (key.event)
			id = flat_sums_add(&flat->sums, key, &cost);
	}
	return MIN(id, 0);
}

int flatten_window(const struct profile *window, struct flat_window *ret)
{
	CLEANUP(free) int *frames = calloc(window->frames.n, sizeof(*frames));
	CLEANUP(free) int *stacks = calloc(window->nodes.n, sizeof(*stacks));
	struct profile *flat = ret->profile = profile_new();
	if (!frames || !stacks || !flat)
		return -ENOMEM;
	flat->start_ns = window->start_ns;
	int id = 0;
	for (size_t i = 1; id >= 0 && i < window->frames.n; i++)
		id = frames[i] = copy_frame(flat, window, &window->frames.items[i]);
	for (size_t i = 1; id >= 0 && i < window->nodes.n; i++) {
		const struct profile_node *node = &window->nodes.items[i];
		id = stacks[i] = profile_add_node(flat, stacks[node->parent], frames[node->frame]);
	}
	if (id < 0 || add_stacks(window, stacks, ret) < 0)
		return -ENOMEM;
	return flatten_stacks(flat, &ret->sums, SHOWN_IN_BOTH);
}

/* Side by side, the second row costs few bytes once they are compressed. */
static int add_to_minute_and_hour(struct function_rows *rows, struct function_row row,
				  uint32_t start_s, const struct flat_cost *cost)
{
	static const uint8_t lengths[] = { 1, 60 };
	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		row.minutes = lengths[i];
		row.start_s = start_s - start_s % (row.minutes * 60);
		int index = PUSH_IF_NEW(&rows->costs, INTERN(&rows->rows, &row),
					(struct flat_cost){ 0 });
		if (index < 0)
			return index;
		flat_cost_add(&rows->costs.items[index], cost);
	}
	return 0;
}

static struct function_row row_of(const struct flat_window *flat, const struct flat_key *key)
{
	static const uint8_t kinds[] = { [FLAT_FUNCTION] = ROW_NAMESAKES,
					 [FLAT_STACK] = ROW_STACK,
					 [FLAT_HIDDEN] = ROW_HIDDEN,
					 [FLAT_UNSEEN] = ROW_UNSEEN };
	const struct profile_node *node = &flat->profile->nodes.items[key->stack];
	struct function_row row = { .id = flat->stack_ids[key->stack],
				    .unit = flat->profile->events.items[key->event].unit,
				    .kind = kinds[key->kind],
				    .view = key->view };
	if (row.kind == ROW_NAMESAKES && !node->parent)
		row.kind = ROW_FRAME;
	if (row.kind == ROW_FRAME || row.kind == ROW_UNSEEN)
		row.id = flat->frame_ids[node->frame];
	return row;
}

int function_rows_add(struct function_rows *rows, const struct flat_window *flat)
{
	const struct profile *profile = flat->profile;
	if (!flat->batch || rows->rows.n + 2 * (flat->sums.keys.n + 1) > MAX_ROWS)
		return 0;
	uint32_t start_s = profile->start_ns / NS_PER_S;
	const struct function_row count = { .id = flat->batch, .window_start_s = start_s };
	rows->shard_key = flat->batch;
	int err = string_table_add(&rows->events, "", 0);
	err = err
		      ?: add_to_minute_and_hour(rows, count, start_s,
						&(struct flat_cost){ .self.count = 1 });
	for (size_t i = 0; err == 0 && i < flat->sums.keys.n; i++) {
		const struct flat_key *key = &flat->sums.keys.items[i];
		const char *name = profile_string(profile, profile->events.items[key->event].name);
		struct function_row row = row_of(flat, key);
		int event = string_table_add(&rows->events, name, strlen(name));
		row.event = event;
		err = event < 0 ? event
				: add_to_minute_and_hour(rows, row, start_s,
							 &flat->sums.costs.items[i]);
	}
	return err;
}

/* The name and the type, and then each row's @value, which may use its index i. */
#define PUT_COLUMN(name, type, c_type, value)          \
	do {                                           \
		put_string(out, name);                 \
		put_string(out, type);                 \
		for (size_t i = 0; i < n; i++)         \
			PUT_FIXED(out, c_type, value); \
	} while (0)

/* By columns, these rows compress far better. */
void put_function_rows(struct buffer *out, const struct function_rows *rows)
{
	const struct function_row *keys = rows->rows.items;
	const struct flat_cost *costs = rows->costs.items;
	size_t n = rows->costs.n;
	if (!n)
		return;
	put_varint(out, N_COLUMNS);
	put_varint(out, n);
	put_string(out, "event");
	put_string(out, "String");
	for (size_t i = 0; i < n; i++)
		put_string(out, string_table_get(&rows->events, keys[i].event));
	PUT_COLUMN("minutes", "UInt8", uint8_t, keys[i].minutes);
	PUT_COLUMN("start", "DateTime('UTC')", uint32_t, keys[i].start_s);
	PUT_COLUMN("weight_unit", "UInt8", uint8_t, keys[i].unit);
	PUT_COLUMN("kind", "UInt8", uint8_t, keys[i].kind);
	PUT_COLUMN("shown_in", "UInt8", uint8_t, keys[i].view);
	PUT_COLUMN("id", "UInt64", uint64_t, keys[i].id);
	PUT_COLUMN("window_start", "DateTime('UTC')", uint32_t, keys[i].window_start_s);
	PUT_COLUMN("shard_key", "UInt16", uint16_t, rows->shard_key);
	PUT_COLUMN("self_count", "UInt64", uint64_t, costs[i].self.count);
	PUT_COLUMN("self_weight", "UInt64", uint64_t, costs[i].self.weight);
	PUT_COLUMN("callees_count", "UInt64", uint64_t, costs[i].callees.count);
	PUT_COLUMN("callees_weight", "UInt64", uint64_t, costs[i].callees.weight);
}
