/* What the files of x86-64 and i386 share. Addresses are in a file's own address space. */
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

/* A call pushes its return address, so that is always the word below the CFA. */
#define X86_RULE(base, distance, ...)                                               \
	{                                                                           \
		.kind = RULE_OFFSET, .base_register = (base), .offset = (distance), \
		.return_slot = 1, __VA_ARGS__                                       \
	}

/* The operations of struct architecture, which says what each does. */
struct rule x86_stub_rule(const struct code_region *region, uint64_t address);
bool x86_in_signal_stub(const struct code_region *region, uint64_t address);
bool x86_in_entry_code(const struct code_region *region, uint64_t address);
bool x86_jumps_on(const struct code_region *region, uint64_t address);
bool x86_is_landing(const struct code_region *region, uint64_t address);
bool x86_follows_call(const struct code_region *region, uint64_t return_address,
		      uint64_t *ret_target);
struct rule x86_infer_rule(const struct code_region *region, uint64_t address, bool is_return);
struct rule x86_refute_rule(const struct code_region *region, uint64_t address,
			    const struct rule *rule);
bool x86_step_signal_stub(struct frame_state *frame, struct stack_reader *stack, int signal_frame);
bool x86_search_for_frame(struct walk *walk, const struct site *own);
bool x86_search_in_file(struct walk *walk);
enum unwind_step x86_search_in_compiled(struct walk *walk);

/* Whether @function jumps into the function at @target, as by a tail call or to a cold part. */
bool x86_may_jump_to(const struct code_region *region, uint64_t function, uint64_t target);

/* The first indirect jump within @function, which an interpreter makes with its frame whole. Or 0.
 */
uint64_t x86_first_dispatch(const struct code_region *region, uint64_t function);

/* The bytes that a prologue which sets the frame pointer takes below the return address, or 0. */
uint64_t x86_frame_size(const struct code_region *region, uint64_t function);

/* Steps from code that is in no file. */
bool x86_search_for_return(struct walk *walk);

/* The same to the interpreter that has compiled the code, if its file has a struct jit_host. */
bool x86_search_for_host(struct walk *walk);

/* The same to the scheduler that runs Erlang's code. */
bool x86_search_for_scheduler(struct walk *walk);

/* The same from one of PCRE2's patterns, whose large frames are full of old return addresses. */
bool x86_search_for_matcher(struct walk *walk);

/* Whether the frame at @fp may be that of a function in a file, which led to the current frame. */
bool x86_search_finds_owner(struct walk *walk, uint64_t fp);

/* For a thread whose next instructions show that its function's frame is not made, or is gone. */
bool x86_jit_frameless_rule(const struct snapshot *snapshot, struct rule *ret);

/* For PyPy's code, which uses the frame pointer for something else. */
bool x86_jit_pypy_rule(const struct frame_state *frame, struct stack_reader *stack,
		       struct rule *ret);

/* If @fp is of a frame of HotSpot's interpreter that is calling Java: its stack pointer. Else 0. */
uint64_t x86_jit_hotspot_call_sp(const struct snapshot *snapshot, uint64_t fp);
