/* What the files of arm64 share. Addresses are in a file's own address space. */
#pragma once

#include "arch/arm64_registers.h"
#include "object/arm64_instruction.h"
#include "unwind/table.h"

enum {
	ARM64_WORD = 8
};

/* Instructions, read a few at a time. With no @region there are only those that it begins with. */
struct arm64_code {
	const struct code_region *region;
	uint64_t start;
	size_t n;
	uint32_t instructions[64];
};

/* 0, which is no instruction, if there is none to read. */
uint32_t arm64_fetch(struct arm64_code *code, uint64_t address);

/* The operations of struct architecture, which says what each does. */
struct rule arm64_stub_rule(const struct code_region *region, uint64_t address);
bool arm64_in_signal_stub(const struct code_region *region, uint64_t address);
bool arm64_in_entry_code(const struct code_region *region, uint64_t address);
bool arm64_jumps_on(const struct code_region *region, uint64_t address);
bool arm64_is_landing(const struct code_region *region, uint64_t address);
bool arm64_follows_call(const struct code_region *region, uint64_t return_address,
			uint64_t *ret_target);
struct rule arm64_infer_rule(const struct code_region *region, uint64_t address, bool is_return);
struct rule arm64_refute_rule(const struct code_region *region, uint64_t address,
			      const struct rule *rule);
bool arm64_step_signal_stub(struct frame_state *frame, struct stack_reader *stack,
			    int signal_frame);
bool arm64_search_for_frame(struct walk *walk, const struct site *site);
bool arm64_find_sp(struct walk *walk, const struct site *site);
bool arm64_search_in_file(struct walk *walk);
enum unwind_step arm64_search_in_compiled(struct walk *walk);

/* The stack pointer of @frame, which is at @site, if its x29 points at its own frame record. */
bool arm64_sp_by_record(struct walk *walk, const struct frame_state *frame, const struct site *site,
			uint64_t *ret);

enum arm64_host {
	ARM64_HOST_NONE,
	ARM64_HOST_FOUND,
	ARM64_HOST_DOUBTFUL, /* the record may be a host's, so it must not be followed */
};

/* Steps from compiled code, whose x29 is @fp, to the interpreter or the matcher that entered it. */
enum arm64_host arm64_search_for_host(struct walk *walk, uint64_t fp);

/* Whether the function that has made the call before @address points x29 at its frame record. */
bool arm64_sets_frame_pointer(const struct code_region *region, uint64_t address);

/* How far above the stack pointer the prologue of @function leaves x29. */
bool arm64_find_fp_offset(const struct code_region *region, uint64_t function, uint64_t *ret);

enum arm64_leaf {
	ARM64_LEAF_UNKNOWN,
	ARM64_LEAF_ENTERING, /* x29 and x30 are still as its caller left them */
	ARM64_LEAF_RETURNING,
};

/* What a thread's next instructions show. *@ret is the rule of one that is returning. */
enum arm64_leaf arm64_examine_leaf(const struct snapshot *snapshot, struct rule *ret);
