/*
 * Leaves Erlang's compiled code. A scheduler's thread enters it once, through process_main(), and
 * never returns. Its first step is to put the VM's registers right below the return address, and
 * rbx points at them from then on, whichever process's stack the code runs on.
 */
#include "unwind/arch/x86.h"
#include "unwind/guess.h"

enum {
	/* From rbx: 1,024 terms and 1,024 floats, and then a few words and padding. */
	REGISTERS_BYTES = 16 * KIB,
	MAX_REST_BYTES = 512,
};

/* The host may have ended with a jump, and then the return address is its caller's. */
static bool has_entered(struct walk *walk, const struct frame_state *caller)
{
	struct site site = walk_locate(walk, caller);
	if (!site.entry || site.region->table->jit_host.entry != JIT_FOR_GOOD)
		return false;
	const struct unwind_table *table = site.region->table;
	uint64_t address = caller->pc - site.region->bias, target, function;
	if (!x86_follows_call(site.region, address, &target))
		return false;
	return target == table->jit_host.function ||
	       (unwind_table_function(table, address - 1, &function) &&
		function == table->jit_host.function);
}

bool x86_search_for_scheduler(struct walk *walk)
{
	const struct snapshot *snapshot = walk->snapshot;
	struct stack_reader stack = { .snapshot = snapshot };
	uint64_t registers;
	if (snapshot->architecture->word_size != sizeof(registers))
		return false;
	/* A step by the frame pointer forgets it, but the code never changes it. */
	if (!frame_register(&walk->frame, &stack, X86_64_BX, &registers))
		registers = snapshot->registers[X86_64_BX];
	uint64_t start = registers + REGISTERS_BYTES;
	for (uint64_t slot = start; slot - start < MAX_REST_BYTES; slot += sizeof(slot)) {
		struct frame_state caller;
		frame_set_caller(&caller, 0, slot + sizeof(slot));
		if (stack_peek(snapshot, slot, &caller.pc) && caller.pc &&
		    has_entered(walk, &caller)) {
			walk->frame = caller;
			return true;
		}
	}
	return false;
}
