/* The decoder of CoreCLR, the runtime of .NET. */
#include "managed/dotnet/clr.h"

#include "abi/runtime_record.h"

static enum reading_status prepare(void *state, const struct library *library,
				   UNUSED const struct questions_head *head,
				   UNUSED struct runtime_layout *ret)
{
	struct clr *clr = state;
	if (!clr_knows_frames)
		return READING_UNKNOWN_VERSION;
	clr->memory = library->memory;
	/* It is the table's first entry, and is filled in as the runtime starts. */
	clr->range_map =
		clr->range_map
			?: memory_word(clr->memory, library_symbol(library, CLR_TABLE_SYMBOL));
	if (!clr->range_map)
		return READING_TOO_EARLY;
	return clr->layout.release || clr_read_layout(library, clr->scratch, &clr->layout)
		       ? READING_READY
		       : READING_UNKNOWN_VERSION;
}

/* A method with no name still has its frame. */
static bool answer_in_function(struct clr *clr, const struct clr_code *code, uint64_t address,
			       bool is_return, struct finding *ret)
{
	struct answer *answer = &ret->answer;
	clr->memory->reads_constants = code->is_constant;
	bool has_frame = code->kind >= CLR_BODY &&
			 clr_describe_frame(clr->memory, &code->function, address, is_return, ret);
	clr->memory->reads_constants = false;
	if (!has_frame)
		return false;
	answer->code = code->may_be_freed ? code->function.start : 0;
	answer->kind = code->kind == CLR_HANDLER ? CODE_HANDLER : CODE_FUNCTION;
	if (!clr_name_method(clr, code, ret))
		answer->kind = answer->n_frames = 0;
	return true;
}

/* Its frame is for the walk to find. A caller that is in no range has most likely been freed. */
static bool answer_stub(const struct clr_code *code, const struct question *question,
			struct finding *ret)
{
	enum {
		PAGE_BYTES = 4096
	};
	ret->answer.is_passing =
		code->kind >= CLR_BODY || code->may_be_freed ||
		(code->kind == CLR_UNCLAIMED && question->key.kind != QUESTION_LEAF);
	if (code->kind >= CLR_BODY)
		return false;
	uint64_t page = question->address & -(uint64_t)PAGE_BYTES;
	if (code->kind != CLR_BETWEEN_FUNCTIONS)
		finding_set_range(ret, question->address, page, page + PAGE_BYTES);
	ret->answer.kind = CODE_STUB;
	name_add_string(&finding_add_frame(ret)->name, "stub");
	return true;
}

static bool answer(void *state, const struct question *question, struct finding *ret)
{
	struct clr *clr = state;
	uint64_t address = question->address;
	struct clr_code code;
	if (question->key.kind == QUESTION_CALLER) {
		code = clr_find_code(clr, address - 1);
		if (answer_in_function(clr, &code, address, true, ret))
			return true;
	}
	/* To handle a fault, the runtime makes the instruction look like a return address. */
	code = clr_find_code(clr, address);
	ret->answer = (struct answer){ 0 };
	if (answer_in_function(clr, &code, address, false, ret))
		return true;
	ret->answer = (struct answer){ 0 };
	return answer_stub(&code, question, ret);
}

const struct decoder dotnet_decoder = { RUNTIME_DOTNET, CLR_TABLE_SYMBOL, sizeof(struct clr),
					.prepare = prepare, .answer = answer };
