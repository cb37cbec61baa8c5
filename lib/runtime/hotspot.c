/* HotSpot, from JDK 8 on. See docs/runtimes.md. */
#include "abi/record.h"
#include "managed/hotspot/tables.h"
#include "object/symbol_address.h"
#include "runtime/hotspot_frames.h"
#include "runtime/runtime.h"

static bool recognise(const struct object_file *file, UNUSED struct runtime_binary *ret)
{
	return object_exported_address(file, HOTSPOT_TABLE_SYMBOL);
}

/* With -XX:-UsePerfData, samples have no marks, and each is checked against the process. */
static bool has_config(const struct runtime_layout *layout)
{
	return layout->words[HOTSPOT_COMPILES] && layout->words[HOTSPOT_UNLOADS];
}

const struct runtime hotspot_runtime = {
	.id = RUNTIME_HOTSPOT,
	.recognise = recognise,
	.read =
		&(const struct read_runtime){
			.file_names = (const char *const[]){ "libjvm.so*", NULL },
			.stub_file = "[hotspot]",
			.section = SECTION_HOTSPOT_COUNTS,
			.has_config = has_config,
			.guide = { .step = hotspot_step },
			.prefetch = hotspot_prefetch,
		},
};
