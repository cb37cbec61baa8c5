/* The x86 decoder. An instruction is decided by its own bytes, and needs every one of them. */
#include "unwind/arch/x86_decode.h"

#include <assert.h>

static void decode_all(const uint8_t *code, size_t size, bool is_64_bit)
{
	struct x86_instruction first, again;
	for (; x86_decode(code, size, is_64_bit, &first); code += first.size, size -= first.size) {
		assert(first.size >= 1 && first.size <= MIN(size, X86_MAX_INSTRUCTION_SIZE));
		assert(first.named_register < 16 || first.named_register == X86_NO_REGISTER);
		assert(first.operand < 16 || first.operand == X86_NO_REGISTER);
		assert(x86_decode(code, first.size, is_64_bit, &again));
		assert(again.size == first.size && again.opcode == first.opcode &&
		       again.displacement == first.displacement &&
		       again.immediate == first.immediate);
		assert(!x86_decode(code, first.size - 1, is_64_bit, &again));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	decode_all(data, size, true);
	decode_all(data, size, false);
	return 0;
}
