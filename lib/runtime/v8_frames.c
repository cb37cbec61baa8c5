/*
 * V8's frames keep a frame pointer, so the walk needs little help: this tells which of them are
 * functions', and where those are.
 */
#include "runtime/v8_frames.h"

#include "abi/record.h"
#include "runtime/v8_walk.h"

enum {
	MAX_POSITION = 1 << 24,
	MAX_MARKED_FRAMES = 4, /* in a row */
};

static const struct v8_walk *walked_by_bpf(const struct read_walk *walk)
{
	static const struct v8_walk none;
	const struct v8_walk *head = (const void *)walk->section.data;
	return walk->section.size >= sizeof(*head) &&
			       walk->section.size ==
				       sizeof(*head) + head->n_frames * sizeof(struct v8_frame)
		       ? head
		       : &none;
}

/* What BPF found at @fp, or NULL. Frames are asked for from the leaf outwards. */
static const struct v8_frame *find_identified(struct read_walk *walk, uint64_t fp)
{
	const struct v8_walk *head = walked_by_bpf(walk);
	const struct v8_frame *frames = (const void *)(head + 1);
	while (walk->next_item < head->n_frames &&
	       (int32_t)(frames[walk->next_item].frame_pointer - fp) < 0)
		walk->next_item++;
	return walk->next_item < head->n_frames &&
			       frames[walk->next_item].frame_pointer == (uint32_t)fp
		       ? &frames[walk->next_item]
		       : NULL;
}

/* A frame of the walk, and what to ask about it. */
struct script_frame {
	uint64_t pc, sp, fp;
	bool is_generated; /* or else its code is in V8's binary */
	bool is_leaf;
	bool is_interpreted;
	struct place_key key;
	uint64_t address;
};

static bool is_position(uint64_t word)
{
	return !(uint32_t)word && word >> 32 && word >> 32 < MAX_POSITION;
}

/* The frame has the position only as of its last call. */
static uint64_t find_position(const struct read_walk *walk, const struct script_frame *frame)
{
	const uint64_t *registers = walk->snapshot->registers;
	uint64_t position = registers[v8_registers.position];
	bool is_running =
		registers[walk->snapshot->architecture->fp] == frame->fp &&
		registers[v8_registers.bytecode] == peek(walk, frame->fp - V8_BYTECODE_SLOT) &&
		is_position(position << 32) && !(position >> 32);
	return is_running ? position : peek(walk, frame->fp - V8_POSITION_SLOT) >> 32;
}

/* False if there is nothing to ask. */
static bool describe(struct read_walk *walk, struct script_frame *frame)
{
	uint64_t fp = frame->fp, context = peek(walk, fp - V8_CONTEXT_SLOT);
	uint64_t function = peek(walk, fp - V8_FUNCTION_SLOT),
		 bytecode = peek(walk, fp - V8_BYTECODE_SLOT);
	bool is_function = fp >= frame->sp + V8_FUNCTION_SLOT && v8_is_object(context) &&
			   v8_is_object(function);
	const struct v8_frame *identified = is_function ? find_identified(walk, fp) : NULL;
	struct place_key *key = &frame->key;
	*key = (struct place_key){ is_function ? function : 0, .kind = QUESTION_INTERPRETED };
	if (identified)
		*key = (struct place_key){
			identified->shared, identified->identity,
			.thread = ((const struct sample_record *)walk->snapshot->record)->task.tid,
			.kind = QUESTION_INTERPRETED
		};
	if (frame->is_generated) {
		key->kind = frame->is_leaf ? QUESTION_LEAF : QUESTION_CALLER;
		if (frame->is_leaf &&
		    frame->pc == walk->snapshot->registers[walk->snapshot->architecture->pc])
			key->check = walked_by_bpf(walk)->leaf_check;
		/* It has no frame yet, so its closure is still where it was passed. */
		if (fp < frame->sp + V8_FUNCTION_SLOT)
			key->function = walk->snapshot->registers[v8_registers.function];
		frame->address = frame->pc;
		return fp < frame->sp + V8_CONTEXT_SLOT ||
		       context != walk->target->layout.v8.wasm_marker;
	}
	frame->is_interpreted = is_function && fp >= frame->sp + V8_POSITION_SLOT &&
				v8_is_object(bytecode) &&
				is_position(peek(walk, fp - V8_POSITION_SLOT));
	frame->address = frame->is_interpreted ? find_position(walk, frame) : 0;
	key->check = identified ? 0 : bytecode;
	return identified || frame->is_interpreted;
}

bool v8_is_identified(struct read_walk *walk, uint64_t fp)
{
	bool is_found = find_identified(walk, fp);
	size_t next_item = walk->next_item;
	for (size_t i = 0; !is_found && i < MAX_MARKED_FRAMES; i++) {
		if (!has_marker(walk, fp))
			break;
		fp = peek(walk, fp);
		is_found = find_identified(walk, fp);
	}
	walk->next_item = next_item;
	return is_found;
}

bool v8_see_step(struct guide *guide, const struct frame_head *left, uint64_t caller_sp,
		 struct unwound_frame *unwound)
{
	struct read_walk *walk = (struct read_walk *)guide;
	struct script_frame frame = { left->pc, left->sp, caller_sp - 2ULL * WORD,
				      .is_generated = !unwound->owner,
				      .is_leaf = !left->is_return };
	if (!describe(walk, &frame))
		return false;
	walk->has_missed |= !walk->target->has_layout;
	const struct place *place =
		walk->target->has_layout
			? read_walk_find(walk, &frame.key, frame.address, LASTING_MARK)
			: NULL;
	unwound->is_unread =
		frame.is_interpreted || (frame.is_generated && (frame.key.function || !place));
	/* The interpreter's call gives way to the function. Any other native frame works for it. */
	unwound->is_callee = !frame.is_generated && (frame.is_leaf || !frame.is_interpreted);
	unwound->is_callee |= place && place->answer.kind == CODE_OUTER_FUNCTION;
	if (place)
		read_walk_name(walk, place, unwound);
	return frame.key.identity;
}

/* Node keeps frame pointers, so they show what the walk will need when it has its tables. */
void v8_prefetch(struct read_walk *walk)
{
	const uint64_t *registers = walk->snapshot->registers;
	const struct architecture *architecture = walk->snapshot->architecture;
	struct script_frame frame = { registers[architecture->pc], registers[architecture->sp],
				      registers[architecture->fp], .is_leaf = true };
	walk->next_item = 0;
	while (frame.fp - frame.sp < MAX_FRAME_BYTES) {
		frame.is_generated = is_generated(walk, frame.pc);
		if (describe(walk, &frame))
			read_walk_prefetch(walk, &frame.key, frame.address);
		/* The leaf may have no frame of its own. */
		if (!frame.is_leaf || frame.is_generated)
			frame = (struct script_frame){ peek(walk, frame.fp + WORD),
						       frame.fp + 2ULL * WORD,
						       .fp = peek(walk, frame.fp) };
		else if (architecture->frameless.return_slot)
			frame = (struct script_frame){ peek(walk, frame.sp), frame.sp + WORD,
						       .fp = frame.fp };
		else
			frame = (struct script_frame){ registers[architecture->return_column],
						       frame.sp, .fp = frame.fp };
		frame.pc &= ~walk->snapshot->signature_mask;
	}
}
