/*
 * Unwinds code that has no table, such as musl and hand-written assembly. It runs the function
 * forward to a return, following the values that are only moved or offset, and sees where the stack
 * pointer and the preserved registers come from. Of other instructions it needs to know little: the
 * code itself leaves alone what it is going to restore.
 */
#include "unwind/x86.h"
#include "unwind/x86_decode.h"

enum {
	MAX_INSTRUCTIONS = 4096,
	MAX_INSTRUCTIONS_TO_REFUTE = 512,
	MAX_PATHS = 32,
	MAX_TARGETS = 256,
	MAX_STORES = 32,
	WINDOW_SIZE = 1024,
	N_MACHINE_REGISTERS = 16,
	AX = 0,
	SP = 4,
	FP = 5,
};

enum {
	ORIGIN_UNKNOWN,
	FIRST_REGISTER_ORIGIN, /* what each register held at the start */
	ORIGIN_SP = FIRST_REGISTER_ORIGIN + SP,
	FIRST_MADE_ORIGIN = FIRST_REGISTER_ORIGIN + N_MACHINE_REGISTERS,
};

struct value {
	uint16_t origin;
	int32_t offset;
};

struct store {
	struct value address, value;
};

struct path {
	uint64_t address;
	struct value registers[N_MACHINE_REGISTERS];
	struct value last_call_sp; /* a return from no higher has fallen into the next function */
	struct store stores[MAX_STORES]; /* the first ones, since a prologue's matter most */
	uint8_t n_stores;
	bool has_branched;
	bool has_called;
	bool after_call;
	bool after_release; /* the last change to the stack pointer gave stack back */
};

enum outcome {
	GOES_ON,
	DEAD_END,
	RETURNS,
	SWITCHES, /* to an address that is not the caller's, as longjmp does */
	HALTS,
};

struct explorer {
	const struct code_region *region;
	int word_size;
	bool takes_forward_branches;
	struct path waiting[MAX_PATHS];
	size_t n_waiting;
	uint64_t targets[MAX_TARGETS];
	size_t n_targets;
	/* For each origin that an instruction made: where it was loaded from, if it was. */
	struct value sources[MAX_INSTRUCTIONS];
	size_t n_sources;
	uint8_t window[WINDOW_SIZE];
	uint64_t window_address;
	size_t window_size;
};

/* The instruction set's numbers of the preserved registers, in the architecture's order. */
static const uint8_t preserved[2][N_PRESERVED_REGISTERS] = { { FP, 3, 6, 7 },
							     { FP, 3, 12, 13, 14, 15 } };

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

static bool is_same(struct value one, struct value other)
{
	return one.origin && one.origin == other.origin && one.offset == other.offset;
}

static struct value at_start(unsigned number)
{
	return (struct value){ FIRST_REGISTER_ORIGIN + number, 0 };
}

static struct value make_value(struct explorer *explorer, struct value source)
{
	if (explorer->n_sources == ARRAY_SIZE(explorer->sources))
		return (struct value){ 0 };
	explorer->sources[explorer->n_sources] = source;
	return (struct value){ FIRST_MADE_ORIGIN + explorer->n_sources++, 0 };
}

/* The address that @value, less its offset, was loaded from. */
static struct value source_of(const struct explorer *explorer, struct value value)
{
	return value.origin >= FIRST_MADE_ORIGIN
		       ? explorer->sources[value.origin - FIRST_MADE_ORIGIN]
		       : (struct value){ 0 };
}

static struct value get(const struct path *path, unsigned number, int64_t plus)
{
	struct value value =
		number < N_MACHINE_REGISTERS ? path->registers[number] : (struct value){ 0 };
	return __builtin_add_overflow(value.offset, plus, &value.offset) ? (struct value){ 0 }
									 : value;
}

static void set(struct path *path, unsigned number, struct value value)
{
	struct value old = path->registers[number];
	if (number == SP)
		path->after_release = value.origin != old.origin || value.offset > old.offset;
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
	bool is_on_stack = address.origin == ORIGIN_SP ||
			   address.origin == path->registers[SP].origin ||
			   address.origin == path->registers[FP].origin;
	struct store *earlier = find_store(path, address);
	if (earlier)
		earlier->value = value;
	else if (address.origin && is_on_stack && path->n_stores < MAX_STORES)
		path->stores[path->n_stores++] = (struct store){ address, value };
}

static struct value load(struct explorer *explorer, struct path *path, struct value address)
{
	const struct store *earlier = find_store(path, address);
	return earlier ? earlier->value : make_value(explorer, address);
}

static enum outcome push(const struct explorer *explorer, struct path *path, struct value value)
{
	set(path, SP, get(path, SP, -explorer->word_size));
	store(path, path->registers[SP], value);
	return GOES_ON;
}

static struct value pop(struct explorer *explorer, struct path *path)
{
	struct value value = load(explorer, path, path->registers[SP]);
	set(path, SP, get(path, SP, explorer->word_size));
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
	struct value named = get(path, instruction->named_register, 0), result = { 0 };
	struct value operand = get(path, instruction->operand, instruction->displacement);
	bool has_immediate = opcode == 0x81 || opcode == 0x83;
	if (!instruction->is_word_sized)
		named = operand = (struct value){ 0 };
	else if (has_immediate && instruction->extension == 0) /* add */
		result = get(path, target, instruction->immediate);
	else if (has_immediate && instruction->extension == 5) /* sub */
		result = get(path, target, -instruction->immediate);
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
		set(path, target, result.origin ? result : make_value(explorer, result));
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

/* Whether the stack pointer comes from what a caller gave, and not from a frame of this stack. */
static bool has_switched(const struct explorer *explorer, const struct path *path)
{
	struct value sp = path->registers[SP], source = source_of(explorer, sp);
	unsigned number = (source.origin ?: sp.origin) - FIRST_REGISTER_ORIGIN;
	return number != SP && !(number < N_MACHINE_REGISTERS &&
				 memchr(preserved[explorer->word_size == 8], (int)number,
					explorer->region->table->architecture->n_preserved));
}

static enum outcome run_return(const struct explorer *explorer, struct path *path)
{
	const struct store *top = find_store(path, path->registers[SP]);
	return !top || is_same(source_of(explorer, top->value), top->address) ? RETURNS : SWITCHES;
}

static enum outcome run_indirect_jump(const struct explorer *explorer, struct path *path,
				      const struct x86_instruction *instruction)
{
	if (!instruction->is_absolute && !path->after_release) /* a switch statement */
		return DEAD_END;
	struct value target = get(path, instruction->operand, 0);
	bool was_popped = instruction->is_register &&
			  is_same(source_of(explorer, target), get(path, SP, -explorer->word_size));
	return was_popped || has_switched(explorer, path) ? SWITCHES : RETURNS;
}

static enum outcome run_indirect(const struct explorer *explorer, struct path *path,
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

static bool is_unchanged(const struct explorer *explorer, const struct path *path, size_t index)
{
	unsigned number = preserved[explorer->word_size == 8][index];
	return is_same(path->registers[number], at_start(number));
}

static uint8_t slot_at_return(const struct explorer *explorer, const struct path *path,
			      size_t index, struct value cfa)
{
	if (is_unchanged(explorer, path, index))
		return 0;
	struct value value = path->registers[preserved[explorer->word_size == 8][index]];
	struct value from = source_of(explorer, value);
	int64_t slot = ((int64_t)cfa.offset - from.offset) / explorer->word_size;
	return !value.offset && from.origin == cfa.origin && slot > 1 && slot <= UINT8_MAX
		       ? slot
		       : SLOT_LOST;
}

static struct rule rule_at_return(const struct explorer *explorer, const struct path *path)
{
	static const uint8_t dwarf_numbers[N_MACHINE_REGISTERS] = { 0, 2, 1,  3,  7,  6,  4,  5,
								    8, 9, 10, 11, 12, 13, 14, 15 };
	int word_size = explorer->word_size;
	struct value cfa = get(path, SP, word_size), source = source_of(explorer, cfa);
	struct value base = source.origin ? source : cfa;
	unsigned number = base.origin - FIRST_REGISTER_ORIGIN;
	bool has_no_frame = path->last_call_sp.origin == cfa.origin &&
			    path->registers[SP].offset <= path->last_call_sp.offset;
	if (number >= N_MACHINE_REGISTERS || has_no_frame ||
	    (cfa.origin == ORIGIN_SP && cfa.offset < word_size) ||
	    (source.origin && (uint32_t)(cfa.offset / word_size) > UINT8_MAX))
		return (struct rule){ .kind = RULE_NONE };

	struct rule rule = { .kind = source.origin ? RULE_SAVED_SP : RULE_OFFSET,
			     .source = SOURCE_CODE,
			     .base_register = word_size == 8 ? dwarf_numbers[number] : number,
			     .offset = base.offset,
			     .words_above = source.origin ? cfa.offset / word_size : 0 };
	for (size_t i = 0; i < explorer->region->table->architecture->n_preserved; i++)
		rule.slots[i] = slot_at_return(explorer, path, i, cfa);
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

/* The explorer is large, and most of it is written before it is read. */
static void begin(struct explorer *explorer, struct path *path, const struct code_region *region,
		  uint64_t address)
{
	explorer->region = region;
	explorer->word_size = region->table->architecture->word_size;
	explorer->takes_forward_branches = false;
	explorer->n_waiting = explorer->n_targets = explorer->n_sources = 0;
	explorer->window_address = explorer->window_size = 0;
	*path = (struct path){ .address = address };
	for (unsigned i = 0; i < N_MACHINE_REGISTERS; i++)
		path->registers[i] = at_start(i);
}

static enum outcome run_next(struct explorer *explorer, struct path *path)
{
	struct x86_instruction instruction;
	return fetch(explorer, path->address, &instruction) ? run(explorer, path, &instruction)
							    : DEAD_END;
}

/* False if it runs out of instructions. */
static bool infer(const struct code_region *region, uint64_t address, bool is_return,
		  bool takes_forward_branches, struct rule *ret)
{
	struct explorer explorer;
	struct path path;
	begin(&explorer, &path, region, address);
	explorer.takes_forward_branches = takes_forward_branches;
	/* Entering the kernel needs no frame, as a call does, but it too may never return. */
	if (is_return && follows_system_call(&explorer, address))
		path.after_call = true;
	else if (is_return)
		call(&path);

	*ret = (struct rule){ .kind = RULE_NONE };
	for (int n = 0; n < MAX_INSTRUCTIONS; n++) {
		enum outcome outcome = run_next(&explorer, &path);
		if (outcome == GOES_ON)
			continue;
		/* Start-up code, and a new thread's or coroutine's first frame, end like this. */
		if (outcome == HALTS && !path.has_branched && !explorer.n_targets && n < 8)
			*ret = (struct rule){ .kind = RULE_ROOT, .source = SOURCE_CODE };
		else if (outcome == SWITCHES && !path.has_branched && !is_return)
			ret->kind = RULE_LEAVING;
		else if (outcome == RETURNS)
			*ret = rule_at_return(&explorer, &path);
		if (ret->kind != RULE_NONE || !explorer.n_waiting)
			return true;
		path = explorer.waiting[--explorer.n_waiting];
	}
	return false;
}

struct rule x86_infer_rule(const struct code_region *region, uint64_t address, bool is_return)
{
	/* The way out of a long, unrolled kernel is by the branches that skip its parts. */
	struct rule rule;
	if (!infer(region, address, is_return, false, &rule))
		infer(region, address, is_return, true, &rule);
	return rule;
}

struct rule x86_refute_frameless(const struct code_region *region, uint64_t address)
{
	struct explorer explorer;
	struct path path;
	begin(&explorer, &path, region, address);
	enum outcome outcome = GOES_ON;
	for (int n = 0; n < MAX_INSTRUCTIONS_TO_REFUTE && outcome == GOES_ON && !path.has_called;
	     n++)
		outcome = run_next(&explorer, &path);
	if ((outcome != RETURNS && outcome != SWITCHES) ||
	    (outcome == RETURNS && is_same(path.registers[SP], at_start(SP))))
		return (struct rule){ .kind = RULE_NONE };
	if (!has_switched(&explorer, &path))
		return outcome == RETURNS ? rule_at_return(&explorer, &path)
					  : (struct rule){ .kind = RULE_LEAVING };

	/* A switch lies ahead. The registers that it has no need to load, it has loaded already. */
	const struct architecture *architecture = region->table->architecture;
	struct rule rule = { .kind = RULE_NONE,
			     .base_register = architecture->sp,
			     .offset = architecture->word_size };
	for (size_t i = 0; i < architecture->n_preserved && !path.has_branched; i++) {
		if (is_unchanged(&explorer, &path, i)) {
			rule.kind = RULE_OFFSET;
			rule.slots[i] = SLOT_LOST;
		}
	}
	return rule;
}
