/* What the unwinder knows of x86-64 and i386. Addresses are in a file's own address space. */
#pragma once

#include "unwind/table.h"

/* DWARF's numbers. */
enum x86_64_register {
	X86_64_AX,
	X86_64_DX,
	X86_64_CX,
	X86_64_BX,
	X86_64_SI,
	X86_64_DI,
	X86_64_BP,
	X86_64_SP,
	X86_64_R8,
	X86_64_R12 = 12,
	X86_64_IP = 16,
};

enum i386_register {
	I386_AX,
	I386_CX,
	I386_DX,
	I386_BX,
	I386_SP,
	I386_BP,
	I386_SI,
	I386_DI,
	I386_IP,
};

/* NULL for any machine but EM_X86_64 and EM_386. */
const struct architecture *x86_architecture(unsigned elf_machine);

/* Recognises the stubs that the kernel or libc put on a stack with no call: they start at @address.
 */
struct rule x86_stub_rule(const struct code_region *region, uint64_t address);

/* The same for a thread that is running, anywhere within the stub that returns from a signal. */
bool x86_in_signal_stub(const struct code_region *region, uint64_t address);

/* @signal_frame is the offset of a RULE_SIGNAL_STUB. */
bool x86_step_signal_stub(struct frame_state *frame, struct stack_reader *stack, int signal_frame);

/* Whether a call precedes @return_address. Sets the target of a direct one, and otherwise 0. */
bool x86_follows_call(const struct code_region *region, uint64_t return_address,
		      uint64_t *ret_target);

/* Whether @address is in the straight run of instructions with which the file starts running. */
bool x86_in_entry_code(const struct code_region *region, uint64_t address);

/* Whether the code at @address goes straight on to an indirect jump, as a PLT stub does. */
bool x86_jumps_on(const struct code_region *region, uint64_t address);

/* Whether @function jumps into the function at @target, as by a tail call or to a cold part. */
bool x86_may_jump_to(const struct code_region *region, uint64_t function, uint64_t target);

/* For a RULE_THROWS: whether the function has begun to overwrite its frame by @address. */
bool x86_is_landing(const struct code_region *region, uint64_t address);

/* Works out a rule by following the instructions from @address to a return. */
struct rule x86_infer_rule(const struct code_region *region, uint64_t address, bool is_return);

/* For a thread at @address, whose table shows no frame. RULE_NONE unless the instructions differ.
 */
struct rule x86_refute_frameless(const struct code_region *region, uint64_t address);

/* The bytes that a prologue which sets the frame pointer takes below the return address, or 0. */
uint64_t x86_frame_size(const struct code_region *region, uint64_t function);
