/*
 * Unwinds code that has no table, such as musl and hand-written assembly. It runs the function
 * forward to a return, following only the stack and frame pointers, and notes what gets popped.
 */
#include "unwind/x86.h"
#include "unwind/x86_decode.h"

enum {
	MAX_INSTRUCTIONS = 4096,
	MAX_PATHS = 32,
	MAX_TARGETS = 256,
	WINDOW_SIZE = 1024,
	N_MACHINE_REGISTERS = 16,
	SP = 4,
	FP = 5,
};

/* An offset from the value that a register had at the start. */
enum origin {
	ORIGIN_UNKNOWN,
	ORIGIN_SP,
	ORIGIN_FP,
};

struct value {
	enum origin origin;
	int64_t offset;
};

struct path {
	uint64_t address;
	struct value sp, fp;
	struct value last_call_sp; /* a return from no higher has fallen into the next function */
	struct value popped_from[N_MACHINE_REGISTERS];
	uint16_t pushed; /* registers that are still as at the start, once popped again */
	bool has_branched;
	bool after_call;
	bool after_release; /* the last change to the stack pointer gave stack back */
};

enum outcome {
	GOES_ON,
	DEAD_END,
	RETURNS,
	HALTS,
};

struct explorer {
	const struct code_region *region;
	int word_size;
	struct path waiting[MAX_PATHS];
	size_t n_waiting;
	uint64_t targets[MAX_TARGETS];
	size_t n_targets;
	uint8_t window[WINDOW_SIZE];
	uint64_t window_address;
	size_t window_size;
};

static bool fetch(struct explorer *explorer, uint64_t address, struct x86_instruction *ret)
{
	uint64_t offset = address - explorer->window_address;
	if (offset >= explorer->window_size ||
	    explorer->window_size - offset < X86_MAX_INSTRUCTION_SIZE) {
		explorer->window_address = address;
		explorer->window_size =
			code_region_read(explorer->region, address, explorer->window, WINDOW_SIZE);
		offset = 0;
	}
	return x86_decode(explorer->window + offset, explorer->window_size - offset,
			  explorer->word_size == 8, ret);
}

static bool is_new_target(struct explorer *explorer, uint64_t address)
{
	for (size_t i = 0; i < explorer->n_targets; i++)
		if (explorer->targets[i] == address)
			return false;
	if (explorer->n_targets == MAX_TARGETS)
		return false;
	explorer->targets[explorer->n_targets++] = address;
	return true;
}

static struct value get(const struct path *path, unsigned number, int64_t plus)
{
	struct value value = number == SP   ? path->sp
			     : number == FP ? path->fp
					    : (struct value){ 0 };
	value.offset += plus;
	return value;
}

static void set(struct path *path, unsigned number, struct value value)
{
	if (number == SP) {
		path->after_release =
			value.origin != path->sp.origin || value.offset > path->sp.offset;
		path->sp = value;
	} else if (number == FP) {
		path->fp = value;
	}
}

static void pop(const struct explorer *explorer, struct path *path, unsigned number)
{
	bool was_pushed_here =
		(path->pushed >> number & 1) && path->sp.origin == ORIGIN_SP && path->sp.offset < 0;
	if (!was_pushed_here)
		path->popped_from[number] = path->sp;
	set(path, SP, get(path, SP, explorer->word_size));
	set(path, number, (struct value){ 0 });
}

/* The register that an ordinary instruction overwrites, or X86_NO_REGISTER. */
static unsigned destination(const struct x86_instruction *instruction)
{
	unsigned opcode = instruction->opcode;
	unsigned operand = instruction->is_register ? instruction->operand : X86_NO_REGISTER;
	if (opcode < 0x38) /* arithmetic, up to cmp */
		return opcode % 8 == 1	 ? operand
		       : opcode % 8 == 3 ? instruction->named_register
					 : X86_NO_REGISTER;
	switch (opcode) {
	case 0x81: /* arithmetic with an immediate */
	case 0x83:
		return instruction->extension == 7 ? X86_NO_REGISTER : operand;
	case 0x87: /* xchg, mov, shifts */
	case 0x89:
	case 0xc1:
	case 0xc7:
	case 0xd1:
	case 0xd3:
		return operand;
	case 0x63: /* movsxd, imul, mov, lea, cmov, movzx, movsx */
	case 0x69:
	case 0x6b:
	case 0x8b:
	case 0x8d:
	case 0xb8 ... 0xbf:
	case X86_TWO_BYTE + 0x40 ... X86_TWO_BYTE + 0x4f:
	case X86_TWO_BYTE + 0xaf:
	case X86_TWO_BYTE + 0xb6 ... X86_TWO_BYTE + 0xb7:
	case X86_TWO_BYTE + 0xbe ... X86_TWO_BYTE + 0xbf:
		return instruction->named_register;
	default:
		return X86_NO_REGISTER;
	}
}

static void compute(struct path *path, const struct x86_instruction *instruction)
{
	unsigned opcode = instruction->opcode, target = destination(instruction);
	if (target == X86_NO_REGISTER)
		return;
	struct value result = { 0 };
	bool has_immediate = opcode == 0x81 || opcode == 0x83;
	if (has_immediate && instruction->extension == 0) /* add */
		result = get(path, target, instruction->immediate);
	else if (has_immediate && instruction->extension == 5) /* sub */
		result = get(path, target, -instruction->immediate);
	else if (opcode == 0x89) /* mov */
		result = get(path, instruction->named_register, 0);
	else if (opcode == 0x8d || (opcode == 0x8b && instruction->is_register)) /* lea, mov */
		result = get(path, instruction->operand, instruction->displacement);
	set(path, target, instruction->is_word_sized ? result : (struct value){ 0 });
}

static enum outcome branch(struct explorer *explorer, struct path *path, uint64_t target)
{
	path->has_branched = true;
	if (explorer->n_waiting < MAX_PATHS && is_new_target(explorer, target)) {
		explorer->waiting[explorer->n_waiting] = *path;
		explorer->waiting[explorer->n_waiting++].address = target;
	}
	return GOES_ON;
}

static enum outcome call(struct path *path)
{
	path->after_call = true;
	path->last_call_sp = path->sp;
	return GOES_ON;
}

static enum outcome push(const struct explorer *explorer, struct path *path)
{
	set(path, SP, get(path, SP, -explorer->word_size));
	return GOES_ON;
}

static enum outcome run_indirect(const struct explorer *explorer, struct path *path,
				 const struct x86_instruction *instruction)
{
	switch (instruction->extension) {
	case X86_INDIRECT_CALL:
		return call(path);
	case X86_INDIRECT_PUSH:
		return push(explorer, path);
	case X86_INDIRECT_JUMP: /* a tail call, unless it is a switch */
		return instruction->is_absolute || path->after_release ? RETURNS : DEAD_END;
	default:
		return GOES_ON;
	}
}

static enum outcome run(struct explorer *explorer, struct path *path,
			const struct x86_instruction *instruction)
{
	bool after_call = path->after_call;
	path->after_call = false;
	path->address += instruction->size;
	uint64_t target = path->address + instruction->immediate;

	switch (instruction->opcode) {
	case 0x50 ... 0x57:
		path->pushed |= 1U << instruction->named_register;
		return push(explorer, path);
	case 0x68: /* push an immediate, or the flags */
	case 0x6a:
	case 0x9c:
		return push(explorer, path);
	case 0x58 ... 0x5f:
		pop(explorer, path, instruction->named_register);
		return GOES_ON;
	case 0x8f: /* pop to memory, or the flags */
	case 0x9d:
		pop(explorer, path, 0);
		return GOES_ON;
	case 0xc9: /* leave */
		set(path, SP, path->fp);
		pop(explorer, path, FP);
		return GOES_ON;
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
	case X86_TWO_BYTE + 0x80 ... X86_TWO_BYTE + 0x8f:
		return branch(explorer, path, target);
	case X86_JUMP:
	case X86_SHORT_JUMP:
		path->address = target;
		return is_new_target(explorer, target) ? GOES_ON : DEAD_END;
	case X86_CALL: /* i386 calls the next instruction to learn its own address */
		return instruction->immediate ? call(path) : push(explorer, path);
	case X86_INDIRECT:
		return run_indirect(explorer, path, instruction);
	case 0xc2: /* ret, dropping arguments */
	case X86_RETURN:
		return RETURNS;
	case X86_HALT:
		return HALTS;
	case 0xcc: /* int3, ud2 */
	case X86_TWO_BYTE + 0x0b:
		return DEAD_END;
	case X86_TWO_BYTE + 0x1e: /* endbr and padding: the call does not return */
	case X86_TWO_BYTE + 0x1f:
		return after_call ? DEAD_END : GOES_ON;
	default:
		compute(path, instruction);
		return GOES_ON;
	}
}

static struct rule rule_at_return(const struct path *path, const struct architecture *architecture)
{
	/* The instruction set's numbers of the preserved registers, in the architecture's order. */
	static const uint8_t preserved[2][N_PRESERVED_REGISTERS] = { { FP, 3, 6, 7 },
								     { FP, 3, 12, 13, 14, 15 } };
	int word_size = architecture->word_size;
	struct value cfa = get(path, SP, word_size);
	bool has_no_frame = path->last_call_sp.origin == cfa.origin &&
			    path->sp.offset <= path->last_call_sp.offset;
	if (!cfa.origin || cfa.offset < word_size || cfa.offset > INT32_MAX || has_no_frame)
		return (struct rule){ .kind = RULE_NONE };

	struct rule rule = { .kind = RULE_OFFSET,
			     .source = SOURCE_CODE,
			     .base_register =
				     cfa.origin == ORIGIN_SP ? architecture->sp : architecture->fp,
			     .offset = (int32_t)cfa.offset };
	for (size_t i = 0; i < architecture->n_preserved; i++) {
		struct value from = path->popped_from[preserved[word_size == 8][i]];
		int64_t slot = (cfa.offset - from.offset) / word_size;
		if (from.origin == cfa.origin && slot > 1 && slot <= UINT8_MAX)
			rule.slots[i] = slot;
	}
	return rule;
}

static bool follows_system_call(struct explorer *explorer, uint64_t address)
{
	enum {
		SIZE = 2,
		INTERRUPT = 0xcd,
		SYSCALL = X86_TWO_BYTE + 0x05,
	};
	struct x86_instruction instruction;
	return fetch(explorer, address - SIZE, &instruction) && instruction.size == SIZE &&
	       (instruction.opcode == SYSCALL || instruction.opcode == INTERRUPT);
}

struct rule x86_infer_rule(const struct code_region *region, uint64_t address, bool is_return)
{
	const struct architecture *architecture = region->table->architecture;
	struct explorer explorer = { .region = region, .word_size = architecture->word_size };
	struct path path = { .address = address, .sp = { ORIGIN_SP, 0 }, .fp = { ORIGIN_FP, 0 } };
	/* Entering the kernel needs no frame, as a call does, but it too may never return. */
	if (is_return && follows_system_call(&explorer, address))
		path.after_call = true;
	else if (is_return)
		call(&path);

	for (int n = 0; n < MAX_INSTRUCTIONS; n++) {
		struct x86_instruction instruction;
		enum outcome outcome = fetch(&explorer, path.address, &instruction)
					       ? run(&explorer, &path, &instruction)
					       : DEAD_END;
		if (outcome == GOES_ON)
			continue;
		/* Start-up code, and a new thread's or coroutine's first frame, end like this. */
		if (outcome == HALTS && !path.has_branched && !explorer.n_targets && n < 8)
			return (struct rule){ .kind = RULE_ROOT, .source = SOURCE_CODE };
		struct rule rule = outcome == RETURNS ? rule_at_return(&path, architecture)
						      : (struct rule){ .kind = RULE_NONE };
		if (rule.kind != RULE_NONE || !explorer.n_waiting)
			return rule;
		path = explorer.waiting[--explorer.n_waiting];
	}
	return (struct rule){ .kind = RULE_NONE };
}
