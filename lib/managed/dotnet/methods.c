/* From the runtime's record of a method to its name, which is in its assembly's metadata. */
#include <string.h>

#include "base/intern.h"
#include "managed/dotnet/clr.h"

#define STUB_PREFIX "IL_STUB_"

enum {
	WORD = 8,
	METHOD_KIND_MASK = 7,
	METHOD_DYNAMIC = 7,
	/* Of a method's row, the record has the low bits and its chunk the high. */
	HALF_ROW_BITS = 12,
	HALF_ROW_MASK = (1 << HALF_ROW_BITS) - 1,
	VIEW_MAPPED = 1,
};

/*
 * In .NET 8 a type has the module that loaded it. An instance of a generic type may be defined in
 * another, which is then in the last of its optional slots. Two of those lie before its virtuals.
 */
static uint64_t find_module_in_8(const struct clr *clr, uint64_t type)
{
	enum {
		CANONICAL_TAGS = 3,
		HAS_MODULE_SLOT = 0x10,
		FIRST_SLOT = 48,
		N_INNER_SLOTS = 2,
		VIRTUALS_PER_WORD = 8,
	};
	const struct clr_layout *layout = &clr->layout;
	struct memory *memory = clr->memory;
	uint64_t canonical = memory_word(memory, type + layout->type.canonical);
	if (canonical & CANONICAL_TAGS)
		type = canonical & ~CANONICAL_TAGS;
	unsigned flags = memory_uint(memory, type + layout->type.flags2, 2);
	if (!(flags & HAS_MODULE_SLOT))
		return memory_word(memory, type + layout->type.module);
	uint64_t slot = __builtin_popcount(flags & (HAS_MODULE_SLOT - 1));
	if (slot >= N_INNER_SLOTS)
		slot += (memory_uint(memory, type + layout->type.n_virtuals, 2) +
			 VIRTUALS_PER_WORD - 1) /
			VIRTUALS_PER_WORD;
	return memory_word(memory, type + FIRST_SLOT + slot * WORD);
}

static bool open_assembly(const struct clr *clr, uint64_t module, struct assembly *ret)
{
	const struct clr_layout *layout = &clr->layout;
	struct memory *memory = clr->memory;
	uint64_t assembly = memory_word(memory, module + layout->module.assembly);
	uint64_t image = memory_word(memory, assembly + layout->assembly_image);
	uint64_t view = memory_word(memory, image + layout->image_view);
	return assembly_open(memory, memory_word(memory, view + layout->view.start),
			     memory_int(memory, view + layout->view.flags) & VIEW_MAPPED, ret);
}

static bool find_lasting_assembly(struct clr *clr, uint64_t module, struct assembly *ret)
{
	struct kept_assembly *kept = &clr->kept[hash_u64(module) % N_KEPT_ASSEMBLIES];
	if (kept->module != module)
		kept->module = open_assembly(clr, module, &kept->assembly) ? module : 0;
	*ret = kept->assembly;
	return kept->module;
}

static bool name_defined(struct clr *clr, const struct clr_code *code, struct found_frame *ret)
{
	uint64_t method = code->method;
	const struct clr_layout *layout = &clr->layout;
	struct memory *memory = clr->memory;
	uint64_t chunk = method - layout->chunk.size -
			 WORD * memory_uint(memory, method + layout->method.chunk_index, 1);
	uint32_t low = memory_uint(memory, method + layout->method.token, 2) & HALF_ROW_MASK;
	uint32_t high = memory_uint(memory, chunk + layout->chunk.tokens, 2) & HALF_ROW_MASK;
	uint64_t type = memory_word(memory, chunk + layout->chunk.type);
	uint32_t type_row = memory_uint(memory, type + layout->type.flags2, 4) >>
			    (layout->release == 8 ? 16 : 8);
	uint64_t module = layout->release == 8 ? find_module_in_8(clr, type)
					       : memory_word(memory, type + layout->type.module);
	struct assembly assembly;
	if (!(code->may_be_freed ? open_assembly(clr, module, &assembly)
				 : find_lasting_assembly(clr, module, &assembly)))
		return false;
	memory->reads_constants = !code->may_be_freed;
	bool is_named = assembly_name_method(&assembly, type_row, high << HALF_ROW_BITS | low, ret);
	memory->reads_constants = false;
	return is_named;
}

/* Compiled expressions and patterns are of this kind, and so are the stubs that are made as IL. */
static bool name_dynamic(const struct clr *clr, uint64_t method, struct found_frame *frame,
			 struct answer *answer)
{
	char name[MAX_NAME_BYTES];
	memory_string(clr->memory,
		      memory_word(clr->memory, method + clr->layout.method.dynamic_name), name,
		      sizeof(name));
	name_add_string(&frame->name, name);
	if (strncmp(name, STUB_PREFIX, strlen(STUB_PREFIX)) == 0)
		answer->kind = CODE_STUB;
	return *name;
}

bool clr_name_method(struct clr *clr, const struct clr_code *code, struct finding *ret)
{
	uint64_t method = code->method;
	struct found_frame *frame = finding_add_frame(ret);
	unsigned flags = memory_uint(clr->memory, method + clr->layout.method.flags, 2);
	return (flags & METHOD_KIND_MASK) == METHOD_DYNAMIC
		       ? name_dynamic(clr, method, frame, &ret->answer)
		       : name_defined(clr, code, frame);
}
