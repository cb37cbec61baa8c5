#include "unwind/elfutils/cfi_rule.h"

#include <dwarf.h>

enum {
	MAX_PROGRAM_LENGTH = 192
};

/* Where the caller's value of a register is. With no operations, it is unchanged or undefined. */
struct location {
	Dwarf_Op storage[3];
	Dwarf_Op *operations;
	size_t n;
};

static bool locate(Dwarf_Frame *frame, int number, struct location *location)
{
	return dwarf_frame_register(frame, number, location->storage, &location->operations,
				    &location->n) == 0;
}

static bool is_undefined(const struct location *location)
{
	return !location->n && location->operations;
}

/* From the CFA, or 0. */
static int64_t offset_of(const struct location *location)
{
	if (location->n != 2 || location->operations[0].atom != DW_OP_call_frame_cfa ||
	    location->operations[1].atom != DW_OP_plus_uconst)
		return 0;
	return (int64_t)location->operations[1].number;
}

/* How far below the CFA it is, or 0. */
static uint64_t depth_of(const struct location *location)
{
	return offset_of(location) < 0 ? -(uint64_t)offset_of(location) : 0;
}

/* In @rule, whose kind and offset are set. 0 if it does not fit a slot. */
static uint8_t slot_of(const struct location *location, const struct rule *rule, unsigned word_size)
{
	uint64_t depth = depth_of(location);
	uint64_t distance = depth + rule_slots_top(rule, word_size) - rule->offset;
	return !depth || distance % word_size || distance / word_size >= SLOT_LOST
		       ? 0
		       : distance / word_size;
}

/* Whether the return address is still in a register, as a call left it. */
static bool is_unmoved(const struct location *return_address, int column,
		       const struct architecture *architecture)
{
	return !return_address->n && column != architecture->pc;
}

static bool is_the_cfa(const struct location *location)
{
	return !location->n ||
	       (location->n == 2 && location->operations[0].atom == DW_OP_call_frame_cfa &&
		location->operations[1].atom == DW_OP_stack_value);
}

/*
 * A preserved register with no rule is taken as unchanged, even where libdw calls it undefined: its
 * defaults for a machine may leave one out.
 */
static bool make_compact(Dwarf_Frame *frame, const struct architecture *architecture,
			 const struct location *cfa, const struct location *return_address,
			 struct rule *rule)
{
	struct location location;
	const Dwarf_Op *base = cfa->operations;
	if (cfa->n != 1 || base->atom != DW_OP_bregx || base->number >= architecture->n_registers ||
	    (int64_t)base->number2 != (int32_t)base->number2 ||
	    !locate(frame, architecture->sp, &location) || !is_the_cfa(&location))
		return false;
	rule->base_register = base->number;
	rule->offset = (int32_t)base->number2;
	if (return_address->n && !rule->return_slot) {
		rule->kind = RULE_WIDE;
		rule->return_slot = slot_of(return_address, rule, architecture->word_size);
		if (!rule->return_slot)
			return false;
	}
	for (size_t i = 0; i < architecture->n_preserved; i++) {
		if (!locate(frame, architecture->preserved[i], &location))
			return false;
		rule->slots[i] = slot_of(&location, rule, architecture->word_size);
		if (location.n && !rule->slots[i])
			return false;
	}
	return true;
}

struct program {
	struct rule_operation operations[MAX_PROGRAM_LENGTH];
	size_t n;
};

static bool emit(struct program *program, unsigned atom, uint64_t number, uint64_t operand)
{
	if (program->n == MAX_PROGRAM_LENGTH || number >= MAX_REGISTERS)
		return false;
	program->operations[program->n++] = (struct rule_operation){ atom, number, operand };
	return true;
}

/* Folds DWARF's many spellings of a constant or a register into one each. */
static bool translate(struct program *program, const Dwarf_Op *operation)
{
	unsigned atom = operation->atom;
	if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
		return emit(program, DW_OP_constu, 0, atom - DW_OP_lit0);
	if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
		return emit(program, DW_OP_constu, 0, operation->number);
	if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31)
		return emit(program, DW_OP_bregx, atom - DW_OP_breg0, operation->number);
	if (atom == DW_OP_bregx)
		return emit(program, atom, operation->number, operation->number2);
	if (atom == DW_OP_regx)
		return emit(program, DW_OP_bregx, operation->number, 0);
	return atom == DW_OP_stack_value ||
	       (rule_program_supports(atom) && emit(program, atom, 0, operation->number));
}

static bool translate_all(struct program *program, const struct location *location)
{
	for (size_t i = 0; i < location->n; i++)
		if (!translate(program, &location->operations[i]))
			return false;
	return true;
}

static bool make_program(Dwarf_Frame *frame, const struct architecture *architecture,
			 const struct location *cfa, int return_column, struct program *program)
{
	if (!translate_all(program, cfa) || !emit(program, OP_SET_CFA, 0, 0))
		return false;
	for (int number = 0; number < architecture->n_registers; number++) {
		struct location location;
		if (!locate(frame, number == architecture->pc ? return_column : number, &location))
			return false;
		if (number == architecture->pc &&
		    is_unmoved(&location, return_column, architecture) &&
		    !(emit(program, DW_OP_bregx, return_column, 0) &&
		      emit(program, OP_SET_VALUE, number, 0)))
			return false;
		if (!location.n)
			continue;
		unsigned last = location.operations[location.n - 1].atom;
		bool is_value = last == DW_OP_stack_value || last == DW_OP_regx;
		if (!translate_all(program, &location) ||
		    !emit(program, is_value ? OP_SET_VALUE : OP_SET_SAVED, number, 0))
			return false;
	}
	return emit(program, OP_END, 0, 0);
}

/* A compiler saves these registers only so that __builtin_eh_return() can overwrite them. */
static bool saves_exception_registers(Dwarf_Frame *frame, const struct architecture *architecture)
{
	struct location location;
	for (size_t i = 0; i < ARRAY_SIZE(architecture->exception); i++)
		if (!locate(frame, architecture->exception[i], &location) || !depth_of(&location))
			return false;
	return true;
}

/* The table of longjmp takes the stack pointer from its buffer, or calls the buffer the CFA. */
static bool is_for_jump_buffer(Dwarf_Frame *frame, const struct architecture *architecture,
			       const struct location *cfa)
{
	struct location sp;
	return (locate(frame, architecture->sp, &sp) && !is_the_cfa(&sp)) ||
	       (cfa->operations->atom == DW_OP_bregx &&
		cfa->operations->number == architecture->exception[0]);
}

/* glibc's lazy binding on arm64 leaves out the two words that the PLT has pushed for it. */
static bool omits_pushed_link(const struct architecture *architecture, const struct location *cfa,
			      const struct location *return_address)
{
	return architecture->return_column != architecture->pc && cfa->n == 1 &&
	       cfa->operations->atom == DW_OP_bregx &&
	       cfa->operations->number == architecture->sp &&
	       offset_of(return_address) == architecture->word_size;
}

struct rule rule_from_cfi(Dwarf_Frame *frame, const struct architecture *architecture,
			  struct rule_programs *programs)
{
	bool is_signal = false;
	int return_column = dwarf_frame_info(frame, NULL, NULL, &is_signal);
	struct location return_address, cfa;
	if (return_column < 0 || !locate(frame, return_column, &return_address))
		return (struct rule){ .kind = RULE_NONE };
	if (is_undefined(&return_address))
		return (struct rule){ .kind = RULE_ROOT };
	if (dwarf_frame_cfa(frame, &cfa.operations, &cfa.n) != 0 || !cfa.n)
		return (struct rule){ .kind = RULE_NONE };
	if (!is_signal && omits_pushed_link(architecture, &cfa, &return_address))
		return (struct rule){ .kind = RULE_OFFSET,
				      .flags = RULE_BEYOND_TRACKER,
				      .base_register = architecture->sp,
				      .offset = (int32_t)(cfa.operations->number2 +
							  2ULL * architecture->word_size),
				      .return_slot = 1 };

	struct rule rule = { .kind = RULE_OFFSET,
			     .flags = saves_exception_registers(frame, architecture) ? RULE_THROWS
										     : 0 };
	rule.return_slot = slot_of(&return_address, &rule, architecture->word_size);
	bool is_in_register = return_column == architecture->return_column &&
			      is_unmoved(&return_address, return_column, architecture);
	if (!rule.return_slot && is_for_jump_buffer(frame, architecture, &cfa))
		rule.flags |= RULE_RESUMES;
	struct rule compact = rule;
	if (!is_signal && (depth_of(&return_address) || is_in_register) &&
	    make_compact(frame, architecture, &cfa, &return_address, &compact))
		return compact;

	struct program program;
	program.n = 0;
	int id = make_program(frame, architecture, &cfa, return_column, &program)
			 ? rule_programs_add(programs, program.operations, program.n)
			 : -1;
	return (struct rule){ .kind = id < 0 ? RULE_TRACKER : RULE_PROGRAM,
			      .flags = is_signal ? RULE_INTERRUPTS | RULE_STARTS_HERE : rule.flags,
			      .return_slot = rule.return_slot,
			      .offset = id };
}
