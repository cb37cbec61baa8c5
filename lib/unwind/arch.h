/*
 * All that the unwinder knows of one machine. Registers go by their DWARF numbers, and addresses
 * are in a file's own address space. The operations run when the rule cache misses, or where no
 * table serves, so a step by a cached rule calls none.
 *
 * To add a machine NAME:
 * - Add its row to MACHINES in object/machine.h. The linker then names each part that is missing.
 * - Define NAME_architecture in arch/NAME.c, with every operation. The searches may find nothing at
 *   first, which only cuts stacks. Several of the others keep wrong frames out.
 * - Define the parts of the other layers, each in a file *_NAME.c beside its header:
 *   object/machine.h, symbol/elf/plt.h and runtime/go_frames.h.
 * - Give the BPF program its header in bpf/arch, which orders the registers of a record.
 * - Teach tests/support to take its snapshots, and pass tests/unit/unwind on it.
 */
#pragma once

#include <linux/types.h>
#include <string.h>

#include "unwind/rule.h"

enum {
	MAX_REGISTERS = 33 /* of any machine; a set of them is 64 bits */
};

/* How the unwinder got from a frame to its caller. */
enum unwind_step {
	STEP_NONE,
	STEP_RULE,
	STEP_PROGRAM,
	STEP_TRACKER,
	STEP_RUNTIME,
	STEP_GUIDE,
	STEP_CODE,
	STEP_FRAME_POINTER,
	N_UNWIND_STEPS,
};

struct code_region;
struct frame_state;
struct site;
struct snapshot;
struct stack_reader;
struct walk;

struct architecture {
	uint8_t word_size;
	uint8_t n_registers;
	uint8_t sp, fp, pc;
	uint8_t return_column; /* where a call leaves its return address; @pc if on the stack */
	/* Those kept across a call that a rule may need, @fp first. */
	uint8_t n_preserved;
	uint8_t preserved[N_RULE_SLOTS];
	uint64_t forgotten;	/* the others that are kept, and @return_column: a rule's step loses
				   them */
	uint8_t exception[2];	/* in which a landing pad gets its exception */
	uint8_t own_cfi_opcode; /* a call frame instruction with no operand, or 0 */
	struct rule frameless;	/* at a function's first instruction */
	struct rule frame_pointer;	   /* in a function that has set @fp */
	const int *perf_order;		   /* its registers, as perf's sample has them */
	int first_tracker_version;	   /* of elfutils, whose tracker takes its samples */
	const struct architecture *narrow; /* of the 32-bit programs that it runs, or NULL */

	/*
	 * From a record's registers, sets those of @ret, its signature mask and what it says of
	 * system calls. Its entry_sp and its code are set already.
	 */
	void (*read_registers)(const __u64 *saved, bool is_in_kernel, struct snapshot *ret);

	/* For a stub that starts at @address, which the kernel or libc put on a stack with no call.
	 */
	struct rule (*stub_rule)(const struct code_region *region, uint64_t address);

	/* For a thread that is running: whether it is within the stub that returns from a signal.
	 */
	bool (*in_signal_stub)(const struct code_region *region, uint64_t address);

	/* Whether @address is in the straight run of instructions with which the file starts. */
	bool (*in_entry_code)(const struct code_region *region, uint64_t address);

	/* Whether the code at @address goes straight on to an indirect jump, as a PLT stub does. */
	bool (*jumps_on)(const struct code_region *region, uint64_t address);

	/* For a RULE_THROWS: whether the function has begun to overwrite its frame by @address. */
	bool (*is_landing)(const struct code_region *region, uint64_t address);

	/* Whether a call precedes @address. Sets the target of a direct one, and otherwise 0. */
	bool (*follows_call)(const struct code_region *region, uint64_t address,
			     uint64_t *ret_target);

	/* Works out a rule by following the instructions from @address to a return. */
	struct rule (*infer_rule)(const struct code_region *region, uint64_t address,
				  bool is_return);

	/* For a running thread whose table gives @rule. RULE_NONE unless the instructions differ.
	 */
	struct rule (*refute_rule)(const struct code_region *region, uint64_t address,
				   const struct rule *rule);

	/* @signal_frame is the offset of a RULE_SIGNAL_STUB. */
	bool (*step_signal_stub)(struct frame_state *frame, struct stack_reader *stack,
				 int signal_frame);

	/* Gives the walk's frame, which has a vague stack pointer, what the rule of @site needs. */
	bool (*find_sp)(struct walk *walk, const struct site *site);

	/* The rest move the walk's frame to a caller that guess.h finds credible, if there is one.
	 */

	/* From @site, whose rule needs a frame pointer that is lost. */
	bool (*search_for_frame)(struct walk *walk, const struct site *site);

	/* From a file's code, when its instructions and the top of the stack have told nothing. */
	bool (*search_in_file)(struct walk *walk);

	/* From code that is in no file. */
	enum unwind_step (*search_in_compiled)(struct walk *walk);
};

static inline bool rule_is_frameless(const struct rule *rule,
				     const struct architecture *architecture)
{
	const struct rule *frameless = &architecture->frameless;
	return rule->kind == RULE_OFFSET && rule->base_register == frameless->base_register &&
	       rule->offset == frameless->offset && rule->return_slot == frameless->return_slot &&
	       memcmp(rule->slots, frameless->slots, sizeof(rule->slots)) == 0;
}

/* NULL for a machine that has no row. */
const struct architecture *architecture_of(unsigned elf_machine);
