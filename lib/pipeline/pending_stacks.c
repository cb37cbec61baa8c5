#include "pipeline/pending_stacks.h"

static void count_bytes(struct pending_stacks *stacks)
{
	stacks->bytes = profile_bytes(stacks->in.target) + importer_bytes(&stacks->in) +
			importer_bytes(&stacks->out);
}

static int follow_live(struct pending_stacks *stacks, struct live_table *live)
{
	if (!stacks->in.target && !(stacks->in.target = profile_new()))
		return -ENOMEM;
	if (live_recall(live, 0, stacks->memo) < 0) {
		importer_forget(&stacks->in);
		importer_forget(&stacks->out);
	}
	stacks->memo = live_memo(live, 0, 0);
	stacks->out.target = live->profile;
	stacks->in.keep_addresses = stacks->in.keep_threads = true;
	stacks->out.keep_addresses = stacks->out.keep_threads = true;
	return importer_follow(&stacks->in, live->profile)
		       ?: importer_follow(&stacks->out, stacks->in.target);
}

/* A compiled frame is the only one here of the kind FRAME_JIT that has no name. */
static int put_frame(struct pending_stacks *stacks, const struct frame_array *frames, uint32_t id)
{
	if (!(id & COMPILED_FRAME))
		return import_frame(&stacks->in, id);
	const struct compiled_frame *compiled = &frames->compiled[id & ~COMPILED_FRAME];
	return profile_add_frame(
		stacks->in.target,
		&(struct profile_frame){ .address = compiled->address,
					 .kind = FRAME_JIT,
					 .method = compiled->method,
					 .flags = compiled->gap << FRAME_GAP_SHIFT });
}

int pending_stacks_put(struct pending_stacks *stacks, struct live_table *live,
		       const struct frame_array *frames, struct stack_and_labels *ret)
{
	if (follow_live(stacks, live) < 0)
		return -ENOMEM;
	int stack = 0;
	for (size_t i = frames->n; stack >= 0 && i-- > 0;) {
		int frame = put_frame(stacks, frames, frames->ids[i]);
		stack = frame < 0 ? frame : profile_add_node(stacks->in.target, stack, frame);
	}
	int labels = import_labels(&stacks->in, live->profile->labels.items[frames->labels]);
	count_bytes(stacks);
	if (stack < 0 || labels < 0)
		return -ENOMEM;
	*ret = (struct stack_and_labels){ stack, labels };
	return 0;
}

int pending_stacks_get(struct pending_stacks *stacks, struct live_table *live,
		       struct stack_and_labels ids, struct frame_array *ret)
{
	int id = follow_live(stacks, live);
	const struct profile *profile = stacks->in.target;
	id = id ?: import_labels(&stacks->out, profile->labels.items[ids.labels]);
	ret->labels = id;
	ret->n = ret->n_compiled = 0;
	for (uint32_t node = ids.stack; node && id >= 0; node = profile->nodes.items[node].parent) {
		uint32_t own_id = profile->nodes.items[node].frame;
		const struct profile_frame *frame = &profile->frames.items[own_id];
		id = frame->kind == FRAME_JIT && !frame->name && !frame->file
			     ? frame_array_add_compiled(
				       ret, (struct compiled_frame){ frame->address, frame->method,
								     frame_gap(frame) })
			     : import_frame(&stacks->out, own_id);
		ret->ids[ret->n++] = id;
	}
	return MIN(id, 0);
}

void pending_stacks_renew(struct pending_stacks *stacks,
			  void (*move)(void *context, struct importer *importer), void *context)
{
	struct importer importer = { .target = profile_new(),
				     .keep_addresses = true,
				     .keep_threads = true };
	struct profile *unused = importer.target;
	if (importer.target && stacks->in.target &&
	    importer_follow(&importer, stacks->in.target) == 0) {
		move(context, &importer);
		unused = stacks->in.target;
		importer_release(&stacks->in);
		importer_release(&stacks->out);
		stacks->in.target = importer.target;
		count_bytes(stacks);
	}
	if (stacks->in.target && stacks->in.target->nodes.n == 1) {
		profile_free(TAKE(stacks->in.target));
		stacks->bytes = 0;
	}
	importer_release(&importer);
	profile_free(unused);
}
