/* The PLT stubs of x86-64 and i386, as each linker writes them. */
#include "symbol/elf/plt.h"

enum {
	SHORT_STUB_SIZE = 8,
	STUB_SIZE = 16,
};

static bool accept(struct reader *code, const char *bytes)
{
	size_t size = strlen(bytes);
	if (reader_left(code) < size || memcmp(code->data + code->position, bytes, size) != 0)
		return false;
	code->position += size;
	return true;
}

/* A short stub is padded by a nop, and a long one goes on to bind lazily. */
static uint32_t size_after_jump(struct reader *code)
{
	bool is_short =
		accept(code, "\x66\x90") || accept(code, "\x90") || accept(code, "\xcc\xcc");
	return is_short && code->position == SHORT_STUB_SIZE ? SHORT_STUB_SIZE
							     : MIN(STUB_SIZE, code->size);
}

static uint32_t decode_64(struct reader code, uint64_t address, UNUSED uint64_t got,
			  uint64_t *ret_slot)
{
	accept(&code, "\xf3\x0f\x1e\xfa"); /* endbr64 */
	if (accept(&code, "\x41\xbb"))	   /* mold: mov $index, %r11d */
		reader_bytes(&code, 4);
	accept(&code, "\xf2"); /* bnd */

	bool jumps = accept(&code, "\xff\x25"); /* jmp *slot(%rip) */
	int64_t distance = reader_int(&code, 4);
	*ret_slot = jumps && !code.failed ? address + code.position + distance : 0;
	return *ret_slot ? size_after_jump(&code) : SHORT_STUB_SIZE;
}

static uint32_t decode_32(struct reader code, UNUSED uint64_t address, uint64_t got,
			  uint64_t *ret_slot)
{
	accept(&code, "\xf3\x0f\x1e\xfb"); /* endbr32 */
	if (accept(&code, "\xb9"))	   /* mold: mov $index, %ecx */
		reader_bytes(&code, 4);
	accept(&code, "\xf2"); /* bnd */

	bool is_relative = accept(&code, "\xff\xa3");	       /* jmp *slot(%ebx) */
	bool jumps = is_relative || accept(&code, "\xff\x25"); /* jmp *slot */
	uint32_t slot = reader_uint(&code, 4) + (is_relative ? got : 0);
	*ret_slot = jumps && !code.failed ? slot : 0;
	return *ret_slot ? size_after_jump(&code) : SHORT_STUB_SIZE;
}

/* mold points %ebx at .got, where other linkers point it at .got.plt. */
static uint64_t find_got(const struct image *image)
{
	static const char *const got_first[] = { ".got", ".got.plt" };
	Elf *elf = image->file->elf;
	GElf_Shdr header;
	bool by_mold =
		object_find_section(elf, ".plt", &header) &&
		image_uint(image, header.sh_addr, 5) == 0x51fb1e0ff3; /* endbr32; push %ecx */
	if (!by_mold && image->dynamic[DT_PLTGOT])
		return image->dynamic[DT_PLTGOT];
	return object_find_section(elf, got_first[!by_mold], &header) ? header.sh_addr : 0;
}

const struct plt_decoder x86_64_plt_decoder = { .decode = decode_64 };
const struct plt_decoder i386_plt_decoder = { .find_got = find_got, .decode = decode_32 };
