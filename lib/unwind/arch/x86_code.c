/* Recognises short runs of instructions: stubs, calls, jumps and the code that starts a file. */
#include "unwind/arch/x86.h"
#include "unwind/arch/x86_decode.h"

enum {
	MAX_STUB_SIZE = 9,
	ENDBR_SIZE = 4,
};

/* How the stub's signal frame is laid out. It goes in the rule's offset. */
enum signal_frame {
	FRAME_64,
	FRAME_32_PLAIN,
	FRAME_32_WITH_INFO,
};

static const struct stub {
	uint8_t word_size;
	uint8_t kind;
	uint8_t signal_frame;
	uint8_t size;
	char bytes[MAX_STUB_SIZE + 1];
} stubs[] = {
	/* Each loads the number of sigreturn or rt_sigreturn, and calls the kernel. */
	{ 8, RULE_SIGNAL_STUB, FRAME_64, 9, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05" },
	{ 8, RULE_SIGNAL_STUB, FRAME_64, 7, "\xb8\x0f\0\0\0\x0f\x05" },
	{ 4, RULE_SIGNAL_STUB, FRAME_32_PLAIN, 8, "\x58\xb8\x77\0\0\0\xcd\x80" },
	{ 4, RULE_SIGNAL_STUB, FRAME_32_WITH_INFO, 7, "\xb8\xad\0\0\0\xcd\x80" },
	/* Where the function of a makecontext() returns to: it drops the arguments and reads
	   uc_link. */
	{ 8, RULE_ROOT, 0, 7, "\x48\x89\xdc\x48\x8b\x3c\x24" },
	{ 4, RULE_ROOT, 0, 7, "\x8d\x24\x9c\x83\x3c\x24\0" },
};

static const struct stub *find_stub(const struct code_region *region, const uint8_t *code,
				    size_t size)
{
	for (const struct stub *stub = stubs; stub < stubs + ARRAY_SIZE(stubs); stub++)
		if (stub->word_size == region->table->architecture->word_size &&
		    stub->size <= size && memcmp(code, stub->bytes, stub->size) == 0)
			return stub;
	return NULL;
}

static size_t endbr_size(const uint8_t *code, size_t size)
{
	return size >= ENDBR_SIZE && memcmp(code, "\xf3\x0f\x1e", 3) == 0 ? ENDBR_SIZE : 0;
}

struct rule x86_stub_rule(const struct code_region *region, uint64_t address)
{
	uint8_t code[ENDBR_SIZE + MAX_STUB_SIZE];
	size_t size = code_region_read(region, address, code, sizeof(code));
	size_t skip = endbr_size(code, size);
	const struct stub *stub = find_stub(region, code + skip, size - skip);
	if (!stub)
		return (struct rule){ .kind = RULE_NONE };
	return (struct rule){ .kind = stub->kind,
			      .flags = RULE_STARTS_HERE | RULE_BEYOND_TRACKER,
			      .offset = stub->signal_frame,
			      .call = CALL_TO_ANY };
}

bool x86_in_signal_stub(const struct code_region *region, uint64_t address)
{
	uint8_t code[2 * MAX_STUB_SIZE];
	size_t size = code_region_read(region, address - MAX_STUB_SIZE, code, sizeof(code));
	for (size_t start = 0; start <= MAX_STUB_SIZE && start < size; start++) {
		const struct stub *stub = find_stub(region, code + start, size - start);
		if (stub && stub->kind == RULE_SIGNAL_STUB && stub->signal_frame == FRAME_64 &&
		    start + stub->size > MAX_STUB_SIZE)
			return true;
	}
	return false;
}

bool x86_step_signal_stub(struct frame_state *frame, struct stack_reader *stack, int signal_frame)
{
	/* Where struct sigcontext lies above the stack pointer, and its registers in order. */
	static const struct {
		uint8_t offset;
		uint8_t registers[X86_64_IP + 1];
	} layouts[] = {
		[FRAME_64] = { 40,
			       { 8, 9, 10, 11, 12, 13, 14, 15, X86_64_DI, X86_64_SI, X86_64_BP,
				 X86_64_BX, X86_64_DX, X86_64_AX, X86_64_CX, X86_64_SP,
				 X86_64_IP } },
		[FRAME_32_PLAIN] = { 20,
				     { I386_DI, I386_SI, I386_BP, I386_SP, I386_BX, I386_DX,
				       I386_CX, I386_AX, I386_IP, I386_IP, I386_IP } },
		[FRAME_32_WITH_INFO] = { 176,
					 { I386_DI, I386_SI, I386_BP, I386_SP, I386_BX, I386_DX,
					   I386_CX, I386_AX, I386_IP, I386_IP, I386_IP } },
	};
	const struct architecture *architecture = stack->snapshot->architecture;
	/* On i386 two words of trap details come before the program counter, which overwrites them.
	 */
	size_t n_words = architecture->n_registers + (signal_frame == FRAME_64 ? 0 : 2);
	uint64_t context = frame->sp + layouts[signal_frame].offset;
	for (size_t i = 0; i < n_words; i++)
		frame_set_saved(frame, layouts[signal_frame].registers[i],
				context + i * architecture->word_size);
	frame->is_return = false;
	return stack_read(stack, frame->values[architecture->pc], &frame->pc) &&
	       stack_read(stack, frame->values[architecture->sp], &frame->sp);
}

bool x86_follows_call(const struct code_region *region, uint64_t return_address,
		      uint64_t *ret_target)
{
	enum {
		MAX_CALL_SIZE = 7, /* from its opcode, as prefixes change nothing here */
		DIRECT_CALL_SIZE = 5,
	};
	const struct unwind_table *table = region->table;
	uint8_t code[MAX_CALL_SIZE];
	if (code_region_read(region, return_address - sizeof(code), code, sizeof(code)) !=
	    sizeof(code))
		return false;

	struct x86_instruction call;
	const uint8_t *end = code + sizeof(code);
	bool is_64_bit = table->architecture->word_size == 8;
	if (end[-DIRECT_CALL_SIZE] == X86_CALL &&
	    x86_decode(end - DIRECT_CALL_SIZE, DIRECT_CALL_SIZE, is_64_bit, &call)) {
		*ret_target = return_address + call.immediate;
		if (*ret_target >= table->cfi.start && *ret_target < table->cfi.end)
			return true;
	}
	*ret_target = 0;
	for (ptrdiff_t size = 2; size <= MAX_CALL_SIZE; size++)
		if (end[-size] == X86_INDIRECT && x86_decode(end - size, size, is_64_bit, &call) &&
		    call.size == size && call.extension == X86_INDIRECT_CALL)
			return true;
	return false;
}

bool x86_in_entry_code(const struct code_region *region, uint64_t address)
{
	const struct unwind_table *table = region->table;
	uint8_t code[128]; /* the loader's is the longest, at about 80 bytes */
	uint64_t wanted = address - table->entry;
	size_t size = wanted < sizeof(code)
			      ? code_region_read(region, table->entry, code, sizeof(code))
			      : 0;
	struct x86_instruction instruction;
	for (size_t offset = 0;
	     offset < size && x86_decode(code + offset, size - offset,
					 table->architecture->word_size == 8, &instruction);) {
		offset += instruction.size;
		if (offset > wanted)
			return true;
		unsigned opcode = instruction.opcode;
		if (opcode == X86_HALT || opcode == X86_RETURN || opcode == X86_JUMP ||
		    opcode == X86_SHORT_JUMP ||
		    (opcode == X86_INDIRECT && instruction.extension == X86_INDIRECT_JUMP))
			break;
		/* In musl, the function that it calls comes right after it. */
		if (opcode == X86_CALL && instruction.immediate >= 0 &&
		    table->architecture->word_size == 8)
			size = MIN(size, offset + instruction.immediate);
	}
	return false;
}

static bool is_indirect_jump(const struct x86_instruction *instruction)
{
	return instruction->opcode == X86_INDIRECT && instruction->extension == X86_INDIRECT_JUMP;
}

bool x86_jumps_on(const struct code_region *region, uint64_t address)
{
	uint8_t code[64];
	size_t size = code_region_read(region, address, code, sizeof(code));
	struct x86_instruction next;
	for (size_t offset = 0; x86_decode(code + offset, size - offset,
					   region->table->architecture->word_size == 8, &next);
	     offset += next.size)
		if (x86_may_jump(&next))
			return is_indirect_jump(&next);
	return false;
}

bool x86_may_jump_to(const struct code_region *region, uint64_t function, uint64_t target)
{
	uint8_t code[2048];
	size_t size = code_region_read(region, function, code, sizeof(code));
	struct x86_instruction next;
	for (size_t offset = 0; x86_decode(code + offset, size - offset,
					   region->table->architecture->word_size == 8, &next);
	     offset += next.size) {
		uint64_t start, end = function + offset + next.size;
		if (x86_may_jump(&next) && next.opcode != X86_CALL && next.immediate &&
		    unwind_table_function(region->table, end + next.immediate, &start) &&
		    start == target)
			return unwind_table_function(region->table, end - 1, &start) &&
			       start == function;
	}
	return false;
}

/*
 * After its last decision, libgcc copies the registers of the frame that catches over its own saved
 * ones, pops the shadow stack if there is one, and moves the stack pointer to that frame.
 */
bool x86_is_landing(const struct code_region *region, uint64_t address)
{
	enum {
		MAX_INSTRUCTIONS = 48,
		SHADOW_STACK_BYTES = 96,
		SP = 4,
		MOVE_TO_OPERAND = 0x89,
		JUMP_IF_ZERO = 0x74,
	};
	bool is_64_bit = region->table->architecture->word_size == 8;
	const char *increment = is_64_bit ? "\xf3\x48\x0f\xae" : "\xf3\x0f\xae"; /* incssp */
	for (int n = 0; n < MAX_INSTRUCTIONS; n++) {
		uint8_t code[SHADOW_STACK_BYTES];
		size_t size = code_region_read(region, address, code, sizeof(code));
		struct x86_instruction next;
		if (!x86_decode(code, size, is_64_bit, &next))
			return false;
		/* An ordinary epilogue would take it from the frame pointer. */
		if ((next.opcode == MOVE_TO_OPERAND && next.is_register && next.operand == SP &&
		     next.named_register < SP) ||
		    is_indirect_jump(&next))
			return true;
		address += next.size;
		if (next.opcode == X86_JUMP || next.opcode == X86_SHORT_JUMP ||
		    (next.opcode == JUMP_IF_ZERO &&
		     memmem(code, size, increment, strlen(increment))))
			address += next.immediate;
		else if (x86_may_jump(&next) && next.opcode != X86_CALL)
			return false;
	}
	return false;
}

uint64_t x86_first_dispatch(const struct code_region *region, uint64_t function)
{
	uint8_t code[1024];
	size_t size = code_region_read(region, function, code, sizeof(code));
	struct x86_instruction next;
	uint64_t start;
	for (size_t offset = 0; x86_decode(code + offset, size - offset,
					   region->table->architecture->word_size == 8, &next);
	     offset += next.size)
		if (next.opcode == X86_INDIRECT && next.extension == X86_INDIRECT_JUMP &&
		    unwind_table_function(region->table, function + offset, &start) &&
		    start == function)
			return function + offset;
	return 0;
}
