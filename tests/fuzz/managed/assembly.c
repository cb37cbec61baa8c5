/* The PE file and the metadata of an assembly. The input flips the bits of a sound one. */
#include "managed/dotnet/assembly.h"

#include "../../support/images/dotnet_image.h"

static uint8_t bytes[4 * ASSEMBLY_BYTES];

/* It repeats, so that tables of any size can be read. */
static bool read_bytes(UNUSED void *context, uint64_t address, void *ret, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((uint8_t *)ret)[i] = bytes[(address + i) % sizeof(bytes)];
	return address - IMAGE_ADDRESS < 64 * MIB;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct memory memory = { .read = read_bytes };
	struct reader recipe = reader_over(data, size);
	bool is_mapped = reader_uint(&recipe, 1) == UINT8_MAX;
	memset(bytes, 0, sizeof(bytes));
	write_assembly(bytes);
	while (reader_left(&recipe)) {
		size_t offset = reader_uint(&recipe, 2) % ASSEMBLY_BYTES;
		bytes[offset] ^= reader_uint(&recipe, 1);
	}

	memory_begin_message(&memory);
	struct assembly assembly;
	if (!assembly_open(&memory, IMAGE_ADDRESS, is_mapped, &assembly))
		return 0;
	for (uint32_t rows = 0; rows < 16; rows++) {
		struct found_frame frame = { 0 };
		if (assembly_name_method(&assembly, rows / 4, rows % 4, &frame))
			assert(rows / 4 && rows % 4 && frame.name.size <= MAX_NAME_BYTES &&
			       !memchr(frame.name.bytes, '\0', frame.name.size));
	}
	return 0;
}
