#include "pipeline/pending_stacks.h"

/* Below this all is kept, since the next samples will have the same stacks. */
#define KEPT_BYTES (1 * MIB)

/* It only grows, so once most of its stacks have been dropped another is begun. */
struct stack_table {
	struct importer in, out;
	uint64_t memo; /* for the importers' ids */
	size_t n_stacks, n_dropped;
	size_t bytes;
};

static void free_if_unused(struct pending_stacks *stacks, struct stack_table *table)
{
	if (!table || table->n_stacks || table == stacks->current)
		return;
	stacks->bytes -= table->bytes;
	profile_free(table->in.target);
	importer_release(&table->in);
	importer_release(&table->out);
	free(table);
}

void pending_stacks_retire(struct pending_stacks *stacks)
{
	struct stack_table *table = TAKE(stacks->current);
	free_if_unused(stacks, table);
}

static struct stack_table *new_table(void)
{
	struct stack_table *table = calloc(1, sizeof(*table));
	if (!table || !(table->in.target = profile_new())) {
		free(table);
		return NULL;
	}
	table->in.keep_addresses = table->in.keep_threads = true;
	table->out.keep_addresses = table->out.keep_threads = true;
	return table;
}

static int follow_live(struct stack_table *table, struct live_table *live)
{
	if (live_recall(live, 0, table->memo) < 0) {
		importer_forget(&table->in);
		importer_forget(&table->out);
	}
	table->memo = live_memo(live, 0, 0);
	table->out.target = live->profile;
	return importer_follow(&table->in, live->profile)
		       ?: importer_follow(&table->out, table->in.target);
}

/* A compiled frame is the only one here of the kind FRAME_JIT. */
static int put_frame(struct stack_table *table, const struct frame_array *frames, uint32_t id)
{
	if (!(id & COMPILED_FRAME))
		return import_frame(&table->in, id);
	const struct compiled_frame *compiled = &frames->compiled[id & ~COMPILED_FRAME];
	return profile_add_frame(table->in.target,
				 &(struct profile_frame){ .address = compiled->address,
							  .kind = FRAME_JIT,
							  .method = compiled->method });
}

int pending_stacks_put(struct pending_stacks *stacks, struct live_table *live,
		       const struct frame_array *frames, struct pending_stack *ret)
{
	struct stack_table *table = stacks->current = stacks->current ?: new_table();
	if (!table || follow_live(table, live) < 0)
		return -ENOMEM;
	int stack = 0;
	for (size_t i = frames->n; stack >= 0 && i-- > 0;) {
		int frame = put_frame(table, frames, frames->ids[i]);
		stack = frame < 0 ? frame : profile_add_node(table->in.target, stack, frame);
	}
	int labels = import_labels(&table->in, live->profile->labels.items[frames->labels]);
	stacks->bytes -= table->bytes;
	table->bytes = profile_bytes(table->in.target);
	stacks->bytes += table->bytes;
	if (stack < 0 || labels < 0)
		return -ENOMEM;
	table->n_stacks++;
	*ret = (struct pending_stack){ table, { stack, labels } };
	return 0;
}

int pending_stacks_get(struct pending_stack stack, struct live_table *live, struct frame_array *ret)
{
	struct stack_table *table = stack.table;
	const struct profile *profile = table->in.target;
	int id = follow_live(table, live)
			 ?: import_labels(&table->out, profile->labels.items[stack.ids.labels]);
	ret->labels = id;
	ret->n = ret->n_compiled = 0;
	for (uint32_t node = stack.ids.stack; node && id >= 0;
	     node = profile->nodes.items[node].parent) {
		uint32_t own_id = profile->nodes.items[node].frame;
		const struct profile_frame *frame = &profile->frames.items[own_id];
		id = frame->kind == FRAME_JIT
			     ? frame_array_add_compiled(
				       ret,
				       (struct compiled_frame){ frame->address, frame->method })
			     : import_frame(&table->out, own_id);
		ret->ids[ret->n++] = id;
	}
	return MIN(id, 0);
}

void pending_stacks_drop(struct pending_stacks *stacks, struct pending_stack stack)
{
	struct stack_table *table = stack.table;
	if (!table)
		return;
	table->n_stacks--;
	if (++table->n_dropped > 4 * table->n_stacks && table->bytes >= KEPT_BYTES &&
	    table == stacks->current)
		stacks->current = NULL;
	free_if_unused(stacks, table);
}
