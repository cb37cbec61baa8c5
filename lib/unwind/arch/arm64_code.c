/* Recognises short runs of instructions: stubs, calls, jumps and the code that starts a file. */
#include "unwind/arch/arm64.h"

#define NAME_SIGRETURN 0xd2801168U /* mov x8, #139 */
#define TAKE_LINK 0xaa1303e0U	   /* mov x0, x19 */
#define CLEAR_STATUS 0xd2800000U   /* mov x0, #0 */

enum {
	STEP = ARM64_INSTRUCTION_BYTES
};

uint32_t arm64_fetch(struct arm64_code *code, uint64_t address)
{
	if ((address - code->start) / STEP >= code->n && code->region) {
		code->start = address;
		code->n = code_region_read(code->region, address, code->instructions,
					   sizeof(code->instructions)) /
			  STEP;
	}
	uint64_t index = (address - code->start) / STEP;
	return index < code->n && address % STEP == 0 ? code->instructions[index] : 0;
}

static bool is_signal_stub(struct arm64_code *code, uint64_t address)
{
	return arm64_fetch(code, address) == NAME_SIGRETURN &&
	       arm64_fetch(code, address + STEP) == ARM64_SYSTEM_CALL;
}

/* Where the function of a makecontext() returns to: it tests uc_link. */
static bool is_context_stub(struct arm64_code *code, uint64_t address)
{
	if (arm64_is_call(arm64_fetch(code, address - STEP)))
		return false;
	address += arm64_is_hint(arm64_fetch(code, address)) ? STEP : 0;
	return arm64_fetch(code, address) == TAKE_LINK &&
	       (arm64_fetch(code, address + STEP) & 0xfe00001f) == 0xb4000000;
}

/* The same for Boost's make_fcontext(), at whose end it lies: it calls _exit(). */
static bool is_fiber_stub(struct arm64_code *code, uint64_t address)
{
	return arm64_is_return(arm64_fetch(code, address - STEP)) &&
	       arm64_fetch(code, address) == CLEAR_STATUS &&
	       arm64_is_direct_call(arm64_fetch(code, address + STEP));
}

struct rule arm64_stub_rule(const struct code_region *region, uint64_t address)
{
	struct arm64_code code = { .region = region };
	struct rule rule = { .flags = RULE_STARTS_HERE | RULE_BEYOND_TRACKER, .call = CALL_TO_ANY };
	bool is_root = is_context_stub(&code, address) || is_fiber_stub(&code, address);
	rule.kind = is_root			     ? RULE_ROOT
		    : is_signal_stub(&code, address) ? RULE_SIGNAL_STUB
						     : RULE_NONE;
	return rule.kind ? rule : (struct rule){ .kind = RULE_NONE };
}

bool arm64_in_signal_stub(const struct code_region *region, uint64_t address)
{
	struct arm64_code code = { .region = region };
	address -= address % STEP;
	return is_signal_stub(&code, address - STEP) || is_signal_stub(&code, address);
}

bool arm64_step_signal_stub(struct frame_state *frame, struct stack_reader *stack,
			    UNUSED int signal_frame)
{
	/* After the siginfo, the head of the ucontext, and the address of a fault. */
	const uint64_t first = frame->sp + 128 + 176 + ARM64_WORD;
	for (uint64_t number = 0; number <= ARM64_PC; number++)
		frame_set_saved(frame, number, first + number * ARM64_WORD);
	frame->is_return = false;
	return stack_read(stack, frame->values[ARM64_PC], &frame->pc) &&
	       stack_read(stack, frame->values[ARM64_SP], &frame->sp);
}

bool arm64_follows_call(const struct code_region *region, uint64_t return_address,
			uint64_t *ret_target)
{
	uint32_t call =
		arm64_fetch(&(struct arm64_code){ .region = region }, return_address - STEP);
	*ret_target = arm64_is_direct_call(call) ? arm64_target(call, return_address - STEP) : 0;
	return arm64_is_call(call);
}

bool arm64_in_entry_code(const struct code_region *region, uint64_t address)
{
	enum {
		MAX_ENTRY_BYTES = 256
	};
	struct arm64_code code = { .region = region };
	uint64_t entry = region->table->entry;
	for (uint64_t at = entry; address - entry < MAX_ENTRY_BYTES; at += STEP) {
		uint32_t next = arm64_fetch(&code, at);
		if (next && address < at + STEP)
			return true;
		if (!next ||
		    (arm64_may_jump(next) && !arm64_is_call(next) && !arm64_is_conditional(next)))
			break;
	}
	return false;
}

bool arm64_jumps_on(const struct code_region *region, uint64_t address)
{
	struct arm64_code code = { .region = region };
	for (uint64_t at = address; at - address < 8ULL * STEP; at += STEP)
		if (arm64_may_jump(arm64_fetch(&code, at)))
			return arm64_is_indirect_jump(arm64_fetch(&code, at));
	return false;
}

/*
 * libgcc tests a 32-bit result for each of its decisions. After the last, it copies the catcher's
 * registers over its own saved ones, and adds the distance to that frame to the stack pointer.
 */
bool arm64_is_landing(const struct code_region *region, uint64_t address)
{
	enum {
		MAX_INSTRUCTIONS = 64
	};
	struct arm64_code code = { .region = region };
	for (int n = 0; n < MAX_INSTRUCTIONS; n++) {
		uint32_t next = arm64_fetch(&code, address);
		bool decides =
			(next & 0xff80001f) == 0x7100001f || (next & 0xfe000000) == 0x34000000;
		if (!next || decides)
			return false;
		if ((next & 0xffe0ffff) == 0x8b2063ff || arm64_is_return(next) ||
		    arm64_is_indirect_jump(next))
			return true;
		address = arm64_is_jump(next) ? arm64_target(next, address) : address + STEP;
	}
	return false;
}

bool arm64_sets_frame_pointer(const struct code_region *region, uint64_t address)
{
	enum {
		MAX_BYTES = 4 * KIB
	};
	struct arm64_code code = { .region = region };
	uint64_t start;
	if (!unwind_table_function(region->table, address - 1, &start))
		start = address - MIN(address - region->table->cfi.start, MAX_BYTES);
	for (uint64_t at = start; at < address && at - start < MAX_BYTES; at += STEP) {
		uint32_t next = arm64_fetch(&code, at);
		int64_t added;
		if (arm64_adds(next, &added) && arm64_rd(next) == ARM64_FP &&
		    arm64_rn(next) == ARM64_SP)
			return true;
	}
	return false;
}
