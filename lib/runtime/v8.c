/* V8, as Node has it. See docs/runtimes.md. */
#include "abi/record.h"
#include "managed/v8/layout.h"
#include "object/symbol_address.h"
#include "runtime/runtime.h"
#include "runtime/v8_frames.h"

static bool recognise(const struct object_file *file, struct runtime_binary *ret)
{
	if (!object_exported_address(file, V8_LAYOUT_SYMBOL))
		return false;
	ret->words[0] = object_symbol_address(
		file, "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE");
	return true;
}

static bool has_config(UNUSED const struct runtime_layout *layout)
{
	return true;
}

const struct runtime v8_runtime = {
	.id = RUNTIME_V8,
	.recognise = recognise,
	.read =
		&(const struct read_runtime){
			.file_names =
				(const char *const[]){ "libnode.so*", "node", "nodejs", NULL },
			.stub_file = "[v8]",
			.section = SECTION_V8_FRAMES,
			.has_config = has_config,
			.guide = { v8_step, v8_see_step },
			.prefetch = v8_prefetch,
		},
};
