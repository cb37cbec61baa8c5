#include <elf.h>

#include "runtime/go_tls.h"

/* The next three bytes are a 64-bit instruction's prefix, @opcode, and a ModRM of this form. */
static bool takes(struct reader *code, uint8_t opcode, uint8_t mask, uint8_t form)
{
	return (reader_uint(code, 1) & 0xfa) == 0x48 && reader_uint(code, 1) == opcode &&
	       (reader_uint(code, 1) & mask) == form;
}

/* Go's own code uses the FS segment for nothing else. */
uint64_t go_tls_offset(uint16_t machine, struct reader code)
{
	enum {
		FS = 0x64,
		LOAD = 0x8b,
		SET = 0xc7,
		NO_BASE_OR_INDEX = 0x25,
	};
	struct reader other = code;
	int32_t offset = 0;
	if (reader_uint(&code, 1) == FS) {
		/* mov %fs:OFFSET, %reg */
		if (takes(&code, LOAD, 0xc7, 0x04) && reader_uint(&code, 1) == NO_BASE_OR_INDEX)
			offset = (int32_t)reader_uint(&code, 4);
	} else if (takes(&other, SET, 0xf8, 0xc0)) {
		/* In a position-independent program: mov $OFFSET, %reg; mov %fs:(%reg), %reg */
		int32_t value = (int32_t)reader_uint(&other, 4);
		if (reader_uint(&other, 1) == FS && takes(&other, LOAD, 0xc0, 0))
			offset = value;
	}
	return machine == EM_X86_64 && offset < 0 && offset % 8 == 0 ? -(int64_t)offset : 0;
}
