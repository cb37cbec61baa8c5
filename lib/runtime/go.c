#include "object/go_layout.h"
#include "object/machine.h"
#include "runtime/go_frames.h"
#include "runtime/runtime.h"

/* The runtime's packages come first, and load g. */
#define SEARCHED_CODE_BYTES (1 * MIB)

/* 0 if it is unknown, as in a library, for which the loader chooses. */
static uint64_t find_g_offset(const struct image *image, const struct go_layout *layout)
{
	const struct go_frame_shape *shape =
		MACHINE_PART(go_frame_shape, image->file->header.e_machine);
	if (!shape || !shape->find_g_load)
		return 0;
	uint64_t first = image_uint(image, layout->address + layout->index, layout->entry_size);
	struct file_range range = image_range(image, layout->text_address + first);
	struct cursor code;
	cursor_open(&code, &image->source, range.offset, MIN(range.size, SEARCHED_CODE_BYTES));
	uint64_t offset = 0;
	for (uint64_t at = 0; !offset && at < code.size; at += image->machine->smallest_instruction)
		offset = shape->find_g_load(cursor_at(&code, at, MAX_G_LOAD_BYTES));
	return offset;
}

static bool recognise(const struct object_file *file, struct runtime_binary *ret)
{
	struct image image;
	image_init(&image, file);
	struct go_layout layout;
	if (go_layout_find(&image, &layout) < 0)
		return false;
	ret->words[GO_G_OFFSET] = find_g_offset(&image, &layout);
	return true;
}

static bool attach(const struct runtime_binary *binary, UNUSED uint64_t bias,
		   struct runtime_config *ret)
{
	ret->runtime = RUNTIME_GO;
	ret->words[GO_G_OFFSET] = binary->words[GO_G_OFFSET];
	return ret->words[GO_G_OFFSET];
}

const struct runtime go_runtime = {
	.id = RUNTIME_GO,
	.recognise = recognise,
	.attach = attach,
	.stepper = &go_stepper,
};
