/* Which entries reach elfutils, with each limit at its edge, and the search among them. */
#include "unwind/elfutils/frame_index.h"

#include <dwarf.h>
#include <setjmp.h>
#include <stdarg.h>

#include "unwind/elfutils/frame_instructions.h"

#include <cmocka.h>

#define BYTES(...) (const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ })
#define PLAIN_CIE BYTES(1, 'z', 'R', 0, 1, 0x78, 16, 1, DW_EH_PE_udata4, DW_CFA_def_cfa, 7, 8)
#define PLAIN_FDE BYTES(DW_CFA_advance_loc | 1, DW_CFA_offset | 6, 2)

static uint8_t table[2 * MAX_INSTRUCTION_BYTES];

static uint8_t *add_record(uint8_t *at, const uint32_t *head, size_t head_size, const uint8_t *body,
			   size_t size)
{
	uint32_t length = head_size + size;
	return mempcpy(mempcpy(mempcpy(at, &length, 4), head, head_size), body, size);
}

/* Of three functions, the second of which has the instructions @fde. */
static size_t count_indexed(bool is_debug, const uint8_t *cie, size_t cie_size, const uint8_t *fde,
			    size_t fde_size)
{
	uint8_t *at = add_record(table, &(uint32_t){ is_debug ? UINT32_MAX : 0 }, 4, cie, cie_size);
	for (uint32_t i = 1; i <= 3; i++) {
		/* The CIE, the range, and one byte for an empty augmentation. */
		const uint32_t head[] = { is_debug ? 0 : at + 4 - table, 0x100 * i, 0x10, 0 };
		at = i == 2 ? add_record(at, head, 13, fde, fde_size)
			    : add_record(at, head, 13, PLAIN_FDE);
	}
	struct frame_section section = { table, at - table, .word_size = 8, .is_debug = is_debug };
	struct frame_index index = { 0 };
	assert_int_equal(frame_index_build(&section, &index), 0);
	size_t n = index.entries.n;
	frame_index_release(&index);
	/* All that elfutils may search is what was indexed. */
	if (is_debug && n < 3)
		assert_int_equal(section.size, 8 + cie_size + n * 20);
	return n;
}

static void expect(bool is_kept, const uint8_t *fde, size_t size)
{
	assert_int_equal(count_indexed(false, PLAIN_CIE, fde, size), is_kept ? 3 : 2);
	assert_int_equal(count_indexed(true, PLAIN_CIE, fde, size), is_kept ? 3 : 1);
}

static void limits_the_register_of_every_instruction(UNUSED void **state)
{
	static const uint8_t opcodes[] = { DW_CFA_offset_extended,
					   DW_CFA_restore_extended,
					   DW_CFA_undefined,
					   DW_CFA_same_value,
					   DW_CFA_register,
					   DW_CFA_expression,
					   DW_CFA_offset_extended_sf,
					   DW_CFA_val_offset,
					   DW_CFA_val_offset_sf,
					   DW_CFA_val_expression,
					   DW_CFA_GNU_negative_offset_extended };
	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		expect(true, BYTES(opcodes[i], 0xff, 1, 0));
		expect(false, BYTES(opcodes[i], 0x80, 2, 0));
	}
	/* The same bytes, within the operands of others. */
	expect(true, BYTES(DW_CFA_advance_loc4, DW_CFA_undefined, 0x80, 2, 0));
	expect(true, BYTES(DW_CFA_set_loc, 0, DW_CFA_undefined, 0x80, 2));
}

static void limits_states_expressions_and_size(UNUSED void **state)
{
	static uint8_t code[MAX_INSTRUCTION_BYTES + 1];
	expect(true, code, MAX_INSTRUCTION_BYTES);
	expect(false, code, MAX_INSTRUCTION_BYTES + 1);

	memcpy(code, BYTES(DW_CFA_def_cfa_expression, 0x80, 1));
	expect(true, code, 200);
	code[1]++;
	expect(false, code, 200);

	memset(code, DW_CFA_remember_state, 1000);
	expect(true, code, MAX_SAVED_STATES);
	expect(false, code, MAX_SAVED_STATES + 1);
	for (size_t i = 1; i < 1000; i += 2)
		code[i] = DW_CFA_restore_state;
	expect(true, code, 1000);
}

static void refuses_what_elfutils_might_read_otherwise(UNUSED void **state)
{
	expect(false, BYTES(DW_CFA_MIPS_advance_loc8));
	expect(false, BYTES(DW_CFA_AARCH64_negate_ra_state));
	expect(false, BYTES(DW_CFA_def_cfa, 7));
	assert_int_equal(
		count_indexed(false,
			      BYTES(1, 'z', 'R', 0, 1, 0x78, 16, 1, 3, DW_CFA_undefined, 0x80, 2),
			      PLAIN_FDE),
		0);
	assert_int_equal(
		count_indexed(false, BYTES(1, 'z', 'X', 'R', 0, 1, 0x78, 16, 1, 3), PLAIN_FDE), 0);
	assert_int_equal(
		count_indexed(false, BYTES(1, 'z', 'S', 'R', 0, 1, 0x78, 16, 1, 3), PLAIN_FDE), 3);
}

/* They lie in clusters with gaps between, so some stretches have many entries and some have none.
 */
static void finds_each_address_of_unevenly_spread_functions(UNUSED void **state)
{
	enum {
		N_BYTES = 1 << 16
	};
	static uint32_t owners[N_BYTES];
	for (unsigned seed = 0; seed < 20; seed++) {
		memset(owners, 0, sizeof(owners));
		srandom(seed);
		uint8_t *at = add_record(table, &(uint32_t){ 0 }, 4, PLAIN_CIE);
		for (uint32_t i = 0, end = 1; i < seed * seed / 2; i++) {
			uint32_t start = end + (random() % 16 ? random() % 2 : random() % 2000);
			end = start + 1 + random() % 40;
			for (uint32_t address = start; address < end; address++)
				owners[address] = start;
			const uint32_t head[] = { at + 4 - table, start, end - start, 0 };
			at = add_record(at, head, 13, PLAIN_FDE);
		}
		struct frame_section section = { table, at - table, seed * 1000, .word_size = 8 };
		struct frame_index index = { 0 };
		assert_int_equal(frame_index_build(&section, &index), 0);
		for (uint64_t address = 0; address < N_BYTES; address++) {
			uint64_t start = 0;
			frame_index_find(&section, &index, address, &start);
			assert_int_equal(start, owners[address]);
		}
		frame_index_release(&index);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(limits_the_register_of_every_instruction),
		cmocka_unit_test(finds_each_address_of_unevenly_spread_functions),
		cmocka_unit_test(limits_states_expressions_and_size),
		cmocka_unit_test(refuses_what_elfutils_might_read_otherwise),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
