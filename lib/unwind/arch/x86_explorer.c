#include "unwind/arch/x86_explorer.h"

#include "unwind/arch/x86_decode.h"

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

static struct value make_value(struct explorer *explorer, struct value source)
{
	if (explorer->n_sources == ARRAY_SIZE(explorer->sources))
		return (struct value){ 0 };
	explorer->sources[explorer->n_sources] = source;
	return (struct value){ FIRST_MADE_ANCHOR + explorer->n_sources++, 0 };
}

static void set(struct path *path, unsigned number, struct value value)
{
	struct value old = path->registers[number];
	if (number == SP)
		path->after_release = value.anchor != old.anchor || value.offset > old.offset;
	path->registers[number] = value;
}

static struct store *find_store(struct path *path, struct value address)
{
	for (size_t i = 0; i < path->n_stores; i++)
		if (is_same(path->stores[i].address, address))
			return &path->stores[i];
	return NULL;
}

static void store(struct path *path, struct value address, struct value value)
{
	bool is_on_stack = address.anchor == ANCHOR_SP ||
			   address.anchor == path->registers[SP].anchor ||
			   address.anchor == path->registers[FP].anchor;
	struct store *earlier = find_store(path, address);
	if (earlier)
		earlier->value = value;
	else if (address.anchor && is_on_stack && path->n_stores < MAX_STORES)
		path->stores[path->n_stores++] = (struct store){ address, value };
}

static struct value load(struct explorer *explorer, struct path *path, struct value address)
{
	const struct store *earlier = find_store(path, address);
	return earlier ? earlier->value : make_value(explorer, address);
}

static enum outcome push(const struct explorer *explorer, struct path *path, struct value value)
{
	set(path, SP, value_in(path, SP, -explorer->word_size));
	store(path, path->registers[SP], value);
	return GOES_ON;
}

static struct value pop(struct explorer *explorer, struct path *path)
{
	struct value value = load(explorer, path, path->registers[SP]);
	set(path, SP, value_in(path, SP, explorer->word_size));
	return value;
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
	case 0x89: /* mov, shifts */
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

static void compute(struct explorer *explorer, struct path *path,
		    const struct x86_instruction *instruction)
{
	unsigned opcode = instruction->opcode, target = destination(instruction);
	struct value named = value_in(path, instruction->named_register, 0), result = { 0 };
	struct value operand = value_in(path, instruction->operand, instruction->displacement);
	bool has_immediate = opcode == 0x81 || opcode == 0x83;
	if (!instruction->is_word_sized)
		named = operand = (struct value){ 0 };
	else if (has_immediate && instruction->extension == 0) /* add */
		result = value_in(path, target, instruction->immediate);
	else if (has_immediate && instruction->extension == 5) /* sub */
		result = value_in(path, target, -instruction->immediate);
	else if (opcode == 0x89) /* mov */
		result = named;
	else if (opcode == 0x8d || (opcode == 0x8b && instruction->is_register)) /* lea, mov */
		result = operand;
	else if (opcode == 0x8b)
		result = load(explorer, path, operand);

	if (opcode == 0x87 && instruction->is_register) { /* xchg */
		set(path, instruction->operand, named);
		set(path, instruction->named_register, operand);
	} else if (opcode == 0x89 && !instruction->is_register) {
		store(path, operand, named);
	} else if (target != X86_NO_REGISTER) {
		/* An aligned stack pointer is unknown, yet what is stored by it can be found again.
		 */
		set(path, target, result.anchor ? result : make_value(explorer, result));
	}
}

static enum outcome branch(struct explorer *explorer, struct path *path, uint64_t target)
{
	path->has_branched = true;
	if (explorer->takes_forward_branches) {
		path->address = MAX(path->address, target);
	} else if (explorer->n_waiting < MAX_PATHS && is_new_target(explorer, target)) {
		explorer->waiting[explorer->n_waiting] = *path;
		explorer->waiting[explorer->n_waiting++].address = target;
	}
	return GOES_ON;
}

static enum outcome call(struct path *path)
{
	path->after_call = path->has_called = true;
	path->last_call_sp = path->registers[SP];
	set(path, AX, (struct value){ 0 });
	return GOES_ON;
}

bool explorer_has_switched(const struct explorer *explorer, const struct path *path)
{
	struct value sp = path->registers[SP], source = source_of(explorer, sp);
	unsigned number = (source.anchor ?: sp.anchor) - FIRST_REGISTER_ANCHOR;
	if (source.anchor)
		return number != SP && number != FP;
	for (size_t i = 0; i < explorer->region->table->architecture->n_preserved; i++)
		if (number == preserved_register(explorer, i))
			return false;
	return number != SP;
}

static enum outcome run_return(const struct explorer *explorer, struct path *path)
{
	const struct store *top = find_store(path, path->registers[SP]);
	if (!top)
		return RETURNS;
	/* Code that drops its arguments moves its return address past them. */
	struct value source = source_of(explorer, top->value);
	if (top->value.offset ||
	    (source.anchor != ANCHOR_SP && source.anchor != at_start(FP).anchor))
		return SWITCHES;
	path->registers[SP] = source;
	return RETURNS;
}

static enum outcome run_indirect_jump(struct explorer *explorer, struct path *path,
				      const struct x86_instruction *instruction)
{
	if (!instruction->is_absolute && !path->after_release) {
		/* A switch statement, whose cases are likely to come next. */
		if (!explorer->first_case.address)
			explorer->first_case = *path;
		return DEAD_END;
	}
	struct value target = value_in(path, instruction->operand, 0);
	bool was_popped =
		instruction->is_register &&
		is_same(source_of(explorer, target), value_in(path, SP, -explorer->word_size));
	return was_popped || explorer_has_switched(explorer, path) ? SWITCHES : RETURNS;
}

static enum outcome run_indirect(struct explorer *explorer, struct path *path,
				 const struct x86_instruction *instruction)
{
	switch (instruction->extension) {
	case X86_INDIRECT_CALL:
		return call(path);
	case X86_INDIRECT_PUSH:
		return push(explorer, path, (struct value){ 0 });
	case X86_INDIRECT_JUMP:
		return run_indirect_jump(explorer, path, instruction);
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
		return push(explorer, path, path->registers[instruction->named_register]);
	case 0x68: /* push an immediate, or the flags */
	case 0x6a:
	case 0x9c:
		return push(explorer, path, (struct value){ 0 });
	case 0x58 ... 0x5f:
		set(path, instruction->named_register, pop(explorer, path));
		return GOES_ON;
	case 0x8f: /* pop to memory, or the flags */
	case 0x9d:
		pop(explorer, path);
		return GOES_ON;
	case 0xc9: /* leave */
		set(path, SP, path->registers[FP]);
		set(path, FP, pop(explorer, path));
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
		return instruction->immediate ? call(path)
					      : push(explorer, path, (struct value){ 0 });
	case X86_INDIRECT:
		return run_indirect(explorer, path, instruction);
	case 0xc2: /* ret, dropping arguments */
	case X86_RETURN:
		return run_return(explorer, path);
	case X86_HALT:
		return HALTS;
	case 0xcc: /* int3, ud2 */
	case X86_TWO_BYTE + 0x0b:
		return DEAD_END;
	case X86_TWO_BYTE + 0x1e: /* endbr and padding: the call does not return */
	case X86_TWO_BYTE + 0x1f:
		return after_call ? DEAD_END : GOES_ON;
	default:
		compute(explorer, path, instruction);
		return GOES_ON;
	}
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

/* The explorer is large, and most of it is written before it is read. */
void explorer_begin(struct explorer *explorer, struct path *path, const struct code_region *region,
		    uint64_t address, bool is_return)
{
	explorer->region = region;
	explorer->word_size = region->table->architecture->word_size;
	explorer->takes_forward_branches = false;
	explorer->n_waiting = explorer->n_targets = explorer->n_sources = 0;
	explorer->window_address = explorer->window_size = explorer->first_case.address = 0;
	*path = (struct path){ .address = address };
	for (unsigned i = 0; i < N_MACHINE_REGISTERS; i++)
		path->registers[i] = at_start(i);
	/* Entering the kernel needs no frame, as a call does, but it too may never return. */
	if (is_return && follows_system_call(explorer, address)) {
		path->after_call = true;
	} else if (is_return) {
		call(path);
		/* Boost's coroutines return to code that follows no call, and begins with endbr. */
		uint64_t target;
		path->after_call =
			region->table->architecture->follows_call(region, address, &target);
	}
}

enum outcome explorer_step(struct explorer *explorer, struct path *path)
{
	struct x86_instruction instruction;
	return fetch(explorer, path->address, &instruction) ? run(explorer, path, &instruction)
							    : DEAD_END;
}
