#include "fleet/clickhouse/upload.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "analysis/summary.h"
#include "fleet/clickhouse/event_bits.h"

enum {
	STACKS_PER_ROW = 256,
	/* Beyond this many, it forgets them all, and sends each again when it is next used. */
	MAX_REMEMBERED = 500000,
};

#define FRAMES "frames (id, last_used, kind, flags, name, file, source) FORMAT RowBinary"
#define STACKS "stacks (id, last_used, frame_ids) FORMAT RowBinary"
#define SAMPLES                                                                                \
	"samples (start, seconds, host, batch, part, event, weight_unit, period, pid, uid, "   \
	"comm, unit, cgroup, container, label_keys, label_values, total_count, total_weight, " \
	"stack_ids, leaf_ids, counts, weights) FORMAT RowBinary"
#define WINDOWS                                                                               \
	"windows (start, seconds, host, batch, sent_ns, sampled_ns, cpus, kept, idle, lost, " \
	"losses) FORMAT RowBinary"

struct writer {
	struct upload *upload;
	const struct profile *window;
	const struct host_identity *identity;
	uint16_t day;
	uint64_t *frame_ids; /* by frame of the window */
	uint64_t *stack_ids; /* by node */
	uint64_t batch;
};

static void release_rows(struct upload *upload)
{
	buffer_release_cleanup(&upload->frames);
	buffer_release_cleanup(&upload->stacks);
	buffer_release_cleanup(&upload->samples);
	buffer_release_cleanup(&upload->windows);
	function_rows_release(&upload->functions);
}

void upload_release_cleanup(struct upload *upload)
{
	release_rows(upload);
	INTERNED_RELEASE(&upload->sent);
}

/* Once a day is enough to keep a row's last_used true. */
static bool is_new_today(struct writer *writer, uint64_t id)
{
	uint64_t key = id ^ hash_u64(writer->day);
	size_t n = writer->upload->sent.n;
	return INTERN(&writer->upload->sent, &key) < 0 || writer->upload->sent.n > n;
}

/* These ids are stored, and must stay the same in every release. 0 is the empty stack. */
static uint64_t pair_id(uint64_t first, uint64_t second)
{
	return XXH3_64bits((uint64_t[]){ first, second }, 2 * sizeof(uint64_t)) ?: 1;
}

/* The build ID is left out, so that a new build of the same code adds no stacks. */
static void add_frame(struct writer *writer, size_t index)
{
	const struct profile *window = writer->window;
	const struct profile_frame *frame = &window->frames.items[index];
	struct buffer *rows = &writer->upload->frames;
	size_t row_at = rows->bytes.n;
	PUT_FIXED(rows, uint64_t, 0);
	PUT_FIXED(rows, uint16_t, writer->day);
	size_t content_at = rows->bytes.n;
	PUT_FIXED(rows, uint8_t, frame->kind);
	PUT_FIXED(rows, uint32_t, frame->flags);
	put_string(rows, profile_string(window, frame->name));
	put_string(rows, profile_string(window, window->files.items[frame->file].path));
	put_string(rows, profile_string(window, frame->source));
	if (rows->failed)
		return;

	uint64_t id = XXH3_64bits(rows->bytes.items + content_at, rows->bytes.n - content_at) ?: 1;
	memcpy(rows->bytes.items + row_at, &id, sizeof(id));
	writer->frame_ids[index] = id;
	if (!is_new_today(writer, id))
		rows->bytes.n = row_at;
}

static void add_stack(struct writer *writer, uint32_t stack)
{
	if (!stack || !is_new_today(writer, writer->stack_ids[stack]))
		return;
	const struct profile_node *nodes = writer->window->nodes.items;
	size_t depth = 0;
	for (uint32_t node = stack; node; node = nodes[node].parent)
		depth++;

	struct buffer *rows = &writer->upload->stacks;
	PUT_FIXED(rows, uint64_t, writer->stack_ids[stack]);
	PUT_FIXED(rows, uint16_t, writer->day);
	put_varint(rows, depth);
	for (size_t i = 0; i < depth; i++)
		PUT_FIXED(rows, uint64_t, 0);
	size_t at = rows->bytes.n;
	for (uint32_t node = stack; node && !rows->failed; node = nodes[node].parent) {
		at -= sizeof(uint64_t);
		memcpy(rows->bytes.items + at, &writer->frame_ids[nodes[node].frame],
		       sizeof(uint64_t));
	}
}

static void put_window_key(struct buffer *rows, int64_t start_ns, int64_t length_ns,
			   const char *host)
{
	PUT_FIXED(rows, uint32_t, start_ns / NS_PER_S);
	PUT_FIXED(rows, uint16_t, length_ns / NS_PER_S);
	put_string(rows, host);
}

static void put_labels(struct buffer *rows, const struct host_identity *identity,
		       const struct profile *window, const struct profile_labels *labels)
{
	const char *extra = profile_string(window, labels->extra);
	CLEANUP(array) ARRAY(struct label_line) all = { 0 };
	struct label_line label;
	for (const char *lines = identity->labels; next_label(&lines, &label);)
		rows->failed |= ARRAY_PUSH(&all, label) < 0;
	while (next_label(&extra, &label))
		rows->failed |= !host_has_label(identity, label.key) && ARRAY_PUSH(&all, label) < 0;
	/* The tables have no columns for these. */
	const struct label_line own[] = {
		{ sized("program"), sized(profile_string(window, labels->program)) },
		{ sized("parent"), sized(profile_string(window, labels->parent)) },
		{ sized("container_name"), sized(profile_string(window, labels->container_name)) },
		{ sized("pod"), sized(profile_string(window, labels->pod)) },
		{ sized("namespace"), sized(profile_string(window, labels->namespace)) },
	};
	for (size_t i = 0; i < ARRAY_SIZE(own); i++)
		if (own[i].value.length && !host_has_label(identity, own[i].key))
			rows->failed |= ARRAY_PUSH(&all, own[i]) < 0;

	put_varint(rows, all.n);
	ARRAY_FOR_EACH(each, &all)
		put_sized_string(rows, each->key.text, each->key.length);
	put_varint(rows, all.n);
	ARRAY_FOR_EACH(each, &all)
		put_sized_string(rows, each->value.text, each->value.length);
}

static void put_series(struct buffer *rows, const struct writer *writer,
		       const struct profile_sample *sample)
{
	const struct profile *window = writer->window;
	const struct profile_event *event = &window->events.items[sample->event];
	const struct profile_labels *labels = &window->labels.items[sample->labels];
	put_string(rows, profile_string(window, event->name));
	PUT_FIXED(rows, uint8_t, event->unit);
	PUT_FIXED(rows, uint64_t, event->period);
	PUT_FIXED(rows, uint32_t, labels->pid);
	PUT_FIXED(rows, uint32_t, labels->uid);
	put_string(rows, profile_string(window, labels->comm));
	put_string(rows, profile_string(window, labels->unit));
	put_string(rows, profile_string(window, labels->cgroup));
	put_string(rows, profile_string(window, labels->container));
	put_labels(rows, writer->identity, window, labels);
}

static void put_sums(struct buffer *rows, const struct writer *writer,
		     const struct profile_sample *sums, size_t n)
{
	const struct profile_node *nodes = writer->window->nodes.items;
	uint64_t count = 0, weight = 0;
	for (size_t i = 0; i < n; i++) {
		count += sums[i].count;
		weight += sums[i].weight;
	}
	PUT_FIXED(rows, uint64_t, count);
	PUT_FIXED(rows, uint64_t, weight);
	put_varint(rows, n);
	for (size_t i = 0; i < n; i++)
		PUT_FIXED(rows, uint64_t, writer->stack_ids[sums[i].stack]);
	put_varint(rows, n);
	for (size_t i = 0; i < n; i++)
		PUT_FIXED(rows, uint64_t, writer->frame_ids[nodes[sums[i].stack].frame]);
	put_varint(rows, n);
	for (size_t i = 0; i < n; i++)
		PUT_FIXED(rows, uint32_t, sums[i].count);
	put_varint(rows, n);
	for (size_t i = 0; i < n; i++)
		PUT_FIXED(rows, uint64_t, sums[i].weight);
}

static uint64_t series_of(const struct profile_sample *sum)
{
	return (uint64_t)sum->labels << 16 | sum->event;
}

/* In the same order each time, the ids of one program compress well. */
static int compare_sums(const void *left, const void *right, void *context)
{
	const struct profile_sample *a = left, *b = right;
	const struct writer *writer = context;
	const struct profile_node *nodes = writer->window->nodes.items;
	return COMPARE(series_of(a), series_of(b))
		       ?: COMPARE(writer->frame_ids[nodes[a->stack].frame],
				writer->frame_ids[nodes[b->stack].frame])
		       ?: COMPARE(writer->stack_ids[a->stack], writer->stack_ids[b->stack]);
}

/* Sets the batch, a hash of the rows as they are without it. */
static void add_samples(struct writer *writer, const struct profile_sample *sums, size_t n_sums)
{
	const struct profile *window = writer->window;
	struct buffer *rows = &writer->upload->samples;
	size_t first_at = rows->bytes.n;
	CLEANUP(array) ARRAY(size_t) places = { 0 };
	for (size_t first = 0, n; first < n_sums; first += n) {
		n = 1;
		while (n < STACKS_PER_ROW && first + n < n_sums &&
		       series_of(&sums[first + n]) == series_of(&sums[first]))
			n++;
		put_window_key(rows, window->start_ns, window->end_ns - window->start_ns,
			       writer->identity->host);
		rows->failed |= ARRAY_PUSH(&places, rows->bytes.n) < 0;
		PUT_FIXED(rows, uint64_t, 0);
		PUT_FIXED(rows, uint32_t, places.n - 1);
		put_series(rows, writer, &sums[first]);
		put_sums(rows, writer, &sums[first], n);
	}
	if (n_sums && !rows->failed) {
		writer->batch =
			XXH3_64bits(rows->bytes.items + first_at, rows->bytes.n - first_at) ?: 1;
		ARRAY_FOR_EACH(at, &places)
			memcpy(rows->bytes.items + *at, &writer->batch, sizeof(writer->batch));
	}
}

static void add_window_rows(const struct writer *writer, int64_t grid_ns)
{
	const struct profile *window = writer->window;
	struct buffer *rows = &writer->upload->windows;
	struct summary summary = { 0 };
	rows->failed |= summarize(window, &summary) < 0;
	int64_t length_ns = window->end_ns - window->start_ns;
	uint64_t batch = writer->batch;
	for (int64_t start_ns = window->start_ns; start_ns < window->end_ns; start_ns += grid_ns) {
		put_window_key(rows, start_ns, length_ns, writer->identity->host);
		PUT_FIXED(rows, uint64_t, batch);
		PUT_FIXED(rows, uint64_t, writer->upload->version_ns);
		PUT_FIXED(rows, uint64_t, summary.covered_ns);
		PUT_FIXED(rows, uint32_t, summary.n_cpus);
		PUT_FIXED(rows, uint64_t, summary.kept);
		PUT_FIXED(rows, uint64_t, summary.idle);
		PUT_FIXED(rows, uint64_t, summary.lost);
		PUT_FIXED(rows, uint32_t, (window->losses & FLEET_LOSSES) | events_off_in(window));
		/* The rest have no length: they only cancel what may have been sent before. */
		summary = (struct summary){ 0 };
		length_ns = 0;
		batch = 0;
	}
}

static void writer_release_cleanup(struct writer *writer)
{
	free(writer->frame_ids);
	free(writer->stack_ids);
}

/* Adds the frames of the writer's window, and finds its ids. */
static int start_writing(struct writer *writer)
{
	const struct profile *window = writer->window;
	writer->day = window->start_ns / NS_PER_DAY;
	writer->frame_ids = calloc(window->frames.n, sizeof(*writer->frame_ids));
	writer->stack_ids = calloc(window->nodes.n, sizeof(*writer->stack_ids));
	if (!writer->frame_ids || !writer->stack_ids)
		return -ENOMEM;
	for (size_t i = 1; i < window->frames.n; i++)
		add_frame(writer, i);
	for (size_t i = 1; i < window->nodes.n; i++) {
		const struct profile_node *node = &window->nodes.items[i];
		writer->stack_ids[i] =
			pair_id(writer->stack_ids[node->parent], writer->frame_ids[node->frame]);
	}
	return 0;
}

/* They may need frames that stand for a runtime's work, and stacks that list namesakes. */
static int add_function_sums(struct upload *upload, const struct profile *window, uint64_t batch)
{
	CLEANUP(flat_window_release) struct flat_window flat = { .batch = batch };
	int err = flatten_window(window, &flat);
	CLEANUP(writer_release) struct writer writer = { .upload = upload, .window = flat.profile };
	if (err < 0 || start_writing(&writer) < 0)
		return -ENOMEM;
	ARRAY_FOR_EACH(key, &flat.sums.keys)
		if (flat.profile->nodes.items[key->stack].parent)
			add_stack(&writer, key->stack);
	flat.frame_ids = writer.frame_ids;
	flat.stack_ids = writer.stack_ids;
	return function_rows_add(&upload->functions, &flat);
}

void upload_add(struct upload *upload, const struct profile *window,
		const struct host_identity *identity, int64_t grid_ns, int64_t now_ns)
{
	if (upload->sent.n > MAX_REMEMBERED)
		INTERNED_RELEASE(&upload->sent);
	size_t n_sums = window->samples.n;
	CLEANUP(free) struct profile_sample *sums = calloc(n_sums + 1, sizeof(*sums));
	CLEANUP(writer_release)
	struct writer writer = { .upload = upload, .window = window, .identity = identity };
	if (!sums || start_writing(&writer) < 0) {
		upload->frames.failed = true;
		return;
	}
	for (size_t i = 0; i < n_sums; i++) {
		sums[i] = window->samples.items[i];
		add_stack(&writer, sums[i].stack);
	}
	qsort_r(sums, n_sums, sizeof(*sums), compare_sums, &writer);
	add_samples(&writer, sums, n_sums);
	upload->version_ns = MAX(now_ns, upload->version_ns + 1);
	add_window_rows(&writer, grid_ns);
	if (add_function_sums(upload, window, writer.batch) < 0)
		upload->frames.failed = true;
}

size_t upload_bytes(const struct upload *upload)
{
	return upload->frames.bytes.n + upload->stacks.bytes.n + upload->samples.bytes.n +
	       upload->windows.bytes.n +
	       upload->functions.rows.n * (sizeof(struct function_row) + sizeof(struct flat_cost));
}

/* A window with no sums is read from its samples, so the fleet need not wait for their table. */
static int send_function_sums(struct upload *upload, struct http *http, struct error *error)
{
	CLEANUP(buffer_release) struct buffer rows = { 0 };
	put_function_rows(&rows, &upload->functions);
	int err = clickhouse_insert(http, FUNCTION_SUMS, &rows, error);
	if (rows.bytes.n)
		upload->lacks_sums = is_missing_table(err, error);
	return is_missing_table(err, error) ? 0 : err;
}

int upload_send(struct upload *upload, struct http *http, struct error *error)
{
	/* Each table refers only to those before it. */
	int err = clickhouse_insert(http, FRAMES, &upload->frames, error)
			  ?: clickhouse_insert(http, STACKS, &upload->stacks, error)
			  ?: clickhouse_insert(http, SAMPLES, &upload->samples, error)
			  ?: clickhouse_insert(http, WINDOWS, &upload->windows, error)
			  ?: send_function_sums(upload, http, error);
	release_rows(upload);
	if (err < 0)
		INTERNED_RELEASE(&upload->sent);
	return err;
}
