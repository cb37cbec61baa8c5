/*
 * Each shape of rule on a machine whose calls leave the return address in a register, and sign it.
 * The CFI is from the real assembler, and the stacks are made here.
 */
#include "../object/workshop.h"
#include "arch/arm64_registers.h"
#include "unwind/unwinder.h"

#define SIGNATURE_MASK 0x007f000000000000
#define SIGNED(address) ((address) | 0x002b000000000000)
#define AT(label) address_of("program", label)

enum {
	X19 = 19,
	FP = 29,
	LR = 30,
	SP = 31,
	PC = 32,
	STACK = 0x7000000,
	LARGE_FRAME = 4096, /* too large for a slot to reach its bottom from the CFA */
};

/* Only the directives matter. A label in_F is an instruction of F, or one that a call returns to.
 */
static const char source[] =
	".macro function name\n"
	"\\name: .cfi_startproc; nop\n"
	".endm\n"
	".macro end label\n"
	"nop; \\label: nop; .cfi_endproc\n"
	".endm\n"
	".globl _start\n"
	"function _start; .cfi_undefined x30; end in_start\n"
	"function leaf; end in_leaf\n"
	"function roomy_leaf; .cfi_def_cfa_offset 48; end in_roomy_leaf\n"
	/* DW_CFA_def_cfa_expression: sp + 16 */
	"function odd_leaf; .cfi_escape 0x0f, 2, 0x8f, 16; end in_odd_leaf\n"
	"function ordinary; .cfi_def_cfa x29, 32; .cfi_offset x29, -32; .cfi_offset x30, -24\n"
	".cfi_offset x19, -8; end in_ordinary\n"
	"function on_x19; .cfi_def_cfa x19, 16; .cfi_offset x30, -16; end in_on_x19\n"
	"function signer; .cfi_negate_ra_state; has_signed: nop\n"
	".cfi_def_cfa_offset 16; .cfi_offset x29, -16; .cfi_offset x30, -8; end in_signer\n"
	"function large; .cfi_negate_ra_state; .cfi_def_cfa_offset 4096; .cfi_offset x30, -4088\n"
	"end in_large\n";

static uint64_t words[4 * LARGE_FRAME / 8];

static void store(uint64_t address, uint64_t value)
{
	words[(address - STACK) / 8] = value;
}

static struct snapshot thread_at(const char *label, uint64_t lr)
{
	memset(words, 0, sizeof(words));
	return (struct snapshot){ .architecture = architecture_of(EM_AARCH64),
				  .pid = 1,
				  .registers = { [LR] = lr, [SP] = STACK, [PC] = AT(label) },
				  .signature_mask = SIGNATURE_MASK,
				  .stacks = { { STACK, sizeof(words), (const uint8_t *)words,
						NULL } } };
}

static enum region_status find(void *table, uint64_t address, struct code_region *ret)
{
	const struct cfi_image *code = &((struct unwind_table *)table)->cfi;
	*ret = (struct code_region){ code->start, code->end, .table = table, .fd = -1 };
	return address >= code->start && address < code->end ? REGION_FOUND : REGION_UNMAPPED;
}

struct expected_frame {
	const char *label;
	uint64_t sp;
	enum unwind_step step; /* STEP_NONE for the last */
};

static void expect(const struct snapshot *snapshot, enum unwind_stop stop,
		   const struct expected_frame *frames, size_t n)
{
	CLEANUP(close_object) struct object_file *file = open_object("program");
	CLEANUP(unwind_table_free) struct unwind_table *table = NULL;
	assert_int_equal(unwind_table_load(file, &table), 0);
	uint64_t busy_tag;
	CLEANUP(unwinder_free) struct unwinder *unwinder = unwinder_new(&busy_tag);
	struct unwind_result result = { 0 };
	assert_int_equal(unwind(unwinder, UNWIND_FAST, snapshot,
				&(struct code_map){ find, .context = table }, &result),
			 0);
	assert_string_equal(unwind_stop_name(result.stop), unwind_stop_name(stop));
	assert_int_equal(result.n_frames, n);
	for (size_t i = 0; i < n; i++) {
		assert_int_equal(result.frames[i].address, AT(frames[i].label) - (i > 0));
		assert_int_equal(result.frames[i].sp, frames[i].sp);
		assert_int_equal(result.frames[i].step, frames[i].step);
	}
}

#define FRAMES(...) ((struct expected_frame[]){ __VA_ARGS__ })
#define EXPECT(snapshot, stop, ...) \
	expect(snapshot, stop, FRAMES(__VA_ARGS__), ARRAY_SIZE(FRAMES(__VA_ARGS__)))

static void a_leaf_has_its_return_address_in_a_register(UNUSED void **state)
{
	struct snapshot thread = thread_at("in_leaf", AT("in_start"));
	EXPECT(&thread, UNWIND_COMPLETE, { "in_leaf", STACK, STEP_RULE },
	       { "in_start", STACK, STEP_NONE });
	thread = thread_at("in_roomy_leaf", AT("in_start"));
	EXPECT(&thread, UNWIND_COMPLETE, { "in_roomy_leaf", STACK, STEP_RULE },
	       { "in_start", STACK + 48, STEP_NONE });
	thread = thread_at("in_odd_leaf", AT("in_start"));
	EXPECT(&thread, UNWIND_COMPLETE, { "in_odd_leaf", STACK, STEP_PROGRAM },
	       { "in_start", STACK + 16, STEP_NONE });
}

static void a_frame_has_it_in_any_slot(UNUSED void **state)
{
	struct snapshot thread = thread_at("in_leaf", AT("in_ordinary"));
	thread.registers[FP] = STACK + 16;
	store(STACK + 24, AT("in_on_x19"));
	store(STACK + 40, STACK + 96); /* x19, where other machines have the return address */
	store(STACK + 96, AT("in_start"));
	EXPECT(&thread, UNWIND_COMPLETE, { "in_leaf", STACK, STEP_RULE },
	       { "in_ordinary", STACK, STEP_RULE }, { "in_on_x19", STACK + 48, STEP_RULE },
	       { "in_start", STACK + 112, STEP_NONE });
}

static void a_signature_is_no_part_of_the_address(UNUSED void **state)
{
	struct snapshot thread = thread_at("has_signed", SIGNED(AT("in_signer")));
	store(STACK + 8, SIGNED(AT("in_large")));
	store(STACK + 16 + 8, SIGNED(AT("in_start")));
	EXPECT(&thread, UNWIND_COMPLETE, { "has_signed", STACK, STEP_RULE },
	       { "in_signer", STACK, STEP_RULE }, { "in_large", STACK + 16, STEP_RULE },
	       { "in_start", STACK + 16 + LARGE_FRAME, STEP_NONE });
}

static void recursion_is_no_loop(UNUSED void **state)
{
	struct snapshot thread = thread_at("in_large", 0);
	store(STACK + 8, SIGNED(AT("in_large")));
	store(STACK + LARGE_FRAME + 8, SIGNED(AT("in_large")));
	store(STACK + 2 * LARGE_FRAME + 8, SIGNED(AT("in_start")));
	EXPECT(&thread, UNWIND_COMPLETE, { "in_large", STACK, STEP_RULE },
	       { "in_large", STACK + LARGE_FRAME, STEP_RULE },
	       { "in_large", STACK + 2 * LARGE_FRAME, STEP_RULE },
	       { "in_start", STACK + 3 * LARGE_FRAME, STEP_NONE });
}

/* A function that has called another cannot still have it there, whatever its table says. */
static void a_call_overwrites_the_register(UNUSED void **state)
{
	struct snapshot thread = thread_at("in_signer", AT("in_start"));
	store(STACK + 8, AT("in_roomy_leaf"));
	EXPECT(&thread, UNWIND_BAD_RULE, { "in_signer", STACK, STEP_RULE },
	       { "in_roomy_leaf", STACK + 16, STEP_NONE });
	thread = thread_at("in_large", AT("in_start"));
	store(STACK + 8, AT("in_roomy_leaf"));
	EXPECT(&thread, UNWIND_BAD_RULE, { "in_large", STACK, STEP_RULE },
	       { "in_roomy_leaf", STACK + LARGE_FRAME, STEP_NONE });
}

static void a_new_thread_does_not_take_its_parents_caller(UNUSED void **state)
{
	struct snapshot thread = thread_at("in_leaf", AT("in_start"));
	__u64 saved[N_ARM64_SAVED] = { [ARM64_SYSCALL] = 220 };
	memcpy(saved, thread.registers, sizeof(thread.registers));
	memcpy(thread.code, "\x1f\0\0\xf1", 4); /* cmp x0, #0 */
	thread.architecture->read_registers(saved, true, &thread);
	thread.in_system_call = false;
	EXPECT(&thread, UNWIND_COMPLETE, { "in_leaf", STACK, STEP_NONE });
}

static int set_up(void **state)
{
	if (workshop_enter(state) < 0)
		return -1;
	write_text("program.s", source);
	shell("clang --target=aarch64-linux-gnu -nostdlib -static -fuse-ld=lld -o program program.s");
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_leaf_has_its_return_address_in_a_register),
		cmocka_unit_test(a_frame_has_it_in_any_slot),
		cmocka_unit_test(a_signature_is_no_part_of_the_address),
		cmocka_unit_test(recursion_is_no_loop),
		cmocka_unit_test(a_call_overwrites_the_register),
		cmocka_unit_test(a_new_thread_does_not_take_its_parents_caller),
	};
	return cmocka_run_group_tests(tests, set_up, workshop_leave);
}
