/*
 * Each method's frame is left as the reader describes it, since small ones keep no frame pointer.
 * Stubs have no description, but push little and call nothing.
 */
#include "runtime/dotnet/frames.h"

#include "unwind/arch/x86.h"

enum {
	WORD = 8,
	MAX_STUB_WORDS = 3, /* with the return address */
	N_STUB_READINGS = 4,
	MAX_HANDLER_DEPTH = 16,
	MAX_FRAME_BYTES = 1 * MIB,
};

static uint64_t peek(const struct read_walk *walk, uint64_t address)
{
	uint64_t value = 0;
	stack_peek(walk->snapshot, address, &value);
	return value;
}

/* An assembly is no ELF file, so its code counts as anonymous. */
static enum region_status find_region(const struct read_walk *walk, uint64_t pc)
{
	struct code_region region = CODE_REGION_EMPTY;
	return walk->code->find(walk->code->context, pc, &region);
}

/*
 * Most code is never freed, and only the rest has an id. Where a whole heap has been freed there
 * seems to be a stub, so that is believed for good only when later samples have found it too.
 */
static bool is_lasting(const struct place *place)
{
	return place->valid_ns && !place->has_changed && !place->answer.code &&
	       !place->answer.is_passing &&
	       (place->answer.frame_bytes || place->n_readings >= N_STUB_READINGS);
}

static const struct place *find_place(struct read_walk *walk, uint64_t pc, bool is_return)
{
	const struct place_key key = { .kind = is_return ? QUESTION_CALLER : QUESTION_LEAF };
	const struct place *known = places_find(&walk->target->places, &key, pc);
	if (known && is_lasting(known))
		return known;
	const struct place *place = read_walk_find(walk, &key, pc, 0);
	if (!place)
		return NULL;
	/* So that the next samples are read sooner. */
	walk->has_missed |= place->answer.code;
	/* The code has gone since the sample, or may have been replaced. */
	bool is_doubtful =
		place->answer.is_passing || (place->has_changed && place->since_ns > walk->time_ns);
	walk->n_unknown += is_doubtful;
	return is_doubtful ? NULL : place;
}

/* NULL unless a method's call returns to @pc. */
static const struct place *find_call(struct read_walk *walk, uint64_t pc)
{
	const struct place *place =
		find_region(walk, pc) == REGION_ANONYMOUS ? find_place(walk, pc, true) : NULL;
	return place && place->answer.frame_bytes ? place : NULL;
}

static bool leave(const struct answer *layout, struct frame_state *frame,
		  struct stack_reader *stack)
{
	uint64_t base = frame->sp, fp = 0, pc;
	bool has_fp = frame_register(frame, stack, X86_64_BP, &fp);
	if (layout->has_frame_pointer && !has_fp)
		return false;
	uint64_t sp = (layout->has_frame_pointer ? fp : base) + layout->frame_bytes;
	if (sp <= frame->sp)
		return step_fails(stack, UNWIND_BAD_RULE);
	if (!stack_read(stack, sp - WORD, &pc))
		return false;
	frame_set_caller(frame, pc, sp);
	if (layout->offset)
		frame_set_saved(frame, X86_64_BP, sp - layout->offset);
	else if (has_fp)
		frame_set_value(frame, X86_64_BP, fp);
	return true;
}

/* A method calls its own finally blocks, and is still one frame. Only the runtime calls a catch. */
static bool leave_method(struct read_walk *walk, const struct place *place,
			 struct frame_state *frame, struct stack_reader *stack)
{
	for (size_t i = 0; place && i < MAX_HANDLER_DEPTH; i++) {
		if (!leave(&place->answer, frame, stack))
			return false;
		place = place->answer.kind == CODE_HANDLER ? find_call(walk, frame->pc) : NULL;
	}
	return true;
}

static bool leave_stub(struct read_walk *walk, struct frame_state *frame,
		       struct stack_reader *stack)
{
	size_t n_unknown = walk->n_unknown;
	for (uint32_t bytes = WORD; walk->n_unknown == n_unknown && bytes <= MAX_STUB_WORDS * WORD;
	     bytes += WORD)
		if (find_call(walk, peek(walk, frame->sp + bytes - WORD)))
			return leave(&(struct answer){ .frame_bytes = bytes }, frame, stack);
	return false;
}

/* A sample that will be walked again goes on by the frame pointer, to find its other questions. */
static bool leave_unread(const struct read_walk *walk, struct frame_state *frame,
			 struct stack_reader *stack)
{
	static const struct answer usual = { .frame_bytes = 2 * WORD,
					     .offset = 2 * WORD,
					     .has_frame_pointer = true };
	return (walk->has_asked && leave(&usual, frame, stack)) || step_fails(stack, UNWIND_UNREAD);
}

enum guided_step dotnet_step(struct guide *guide, struct frame_state *frame,
			     struct stack_reader *stack, struct unwound_frame *unwound)
{
	struct read_walk *walk = (struct read_walk *)guide;
	if (unwound->owner)
		return GUIDED_BY_GUESS;
	if (!walk->target->has_layout) {
		unwound->is_unread = walk->has_missed = true;
		return GUIDED_BY_GUESS;
	}
	size_t n_unknown = walk->n_unknown;
	const struct place *place = find_place(walk, frame->pc, frame->is_return);
	if (place && place->answer.frame_bytes) {
		bool has_room =
			read_walk_name(walk, place, unwound) || step_fails(stack, UNWIND_TOO_DEEP);
		return has_room && leave_method(walk, place, frame, stack) ? GUIDED_TO_CALLER
									   : GUIDED_FAILED;
	}
	/* It is taken for one of the runtime's stubs only if a method has called it. */
	if (place && !frame->is_return && read_walk_name(walk, place, unwound) &&
	    leave_stub(walk, frame, stack))
		return GUIDED_TO_CALLER;
	unwound->place = 0;
	if (walk->n_unknown == n_unknown)
		return GUIDED_BY_GUESS;
	unwound->is_unread = true;
	return leave_unread(walk, frame, stack) ? GUIDED_TO_CALLER : GUIDED_FAILED;
}

/* The runtime keeps frame pointers too, so they show most of what a walk will need of it. */
void dotnet_prefetch(struct read_walk *walk)
{
	const uint64_t *registers = walk->snapshot->registers;
	uint64_t pc = registers[X86_64_IP], sp = registers[X86_64_SP], fp = registers[X86_64_BP];
	for (struct place_key key = { .kind = QUESTION_LEAF };; key.kind = QUESTION_CALLER) {
		enum region_status status = find_region(walk, pc);
		if (status == REGION_ANONYMOUS || status == REGION_NO_FILE)
			read_walk_prefetch(walk, &key, pc);
		if (fp - sp >= MAX_FRAME_BYTES)
			return;
		pc = peek(walk, fp + WORD);
		sp = fp + 2ULL * WORD;
		fp = peek(walk, fp);
	}
}
