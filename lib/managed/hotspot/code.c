/* From an address in the code cache to its blob, the size of its frame, and what was inlined there.
 */
#include <string.h>

#include "base/intern.h"
#include "managed/hotspot/instructions.h"
#include "managed/hotspot/jvm.h"

enum {
	FREE_SEGMENT = 0xff,
	MAX_FRAME_WORDS = 1 << 16,
	MAX_BLOB_NAME_BYTES = 80,
	MAX_POLL_BYTES = 8, /* a thread that stopped at a safepoint goes on after the poll */
};

struct blob {
	uint64_t address, code_begin, end;
	char name[MAX_BLOB_NAME_BYTES];
};

/* Each byte of the segment map says how many segments to go back, and is 0 at a block's start. */
static uint64_t search_heap(const struct jvm *jvm, uint64_t heap, uint64_t address)
{
	struct memory *memory = jvm->memory;
	const struct hotspot_fields *fields = &jvm->fields;
	uint64_t low = memory_word(memory, heap + fields->heap.memory + fields->space.low);
	if (address < low ||
	    address >= memory_word(memory, heap + fields->heap.memory + fields->space.high))
		return 0;
	uint64_t map = memory_word(memory, heap + fields->heap.segment_map + fields->space.low);
	unsigned shift = memory_int(memory, heap + fields->heap.segment_shift) & 31;
	uint64_t segment = (address - low) >> shift;
	for (uint64_t back; (back = memory_uint(memory, map + segment, 1)); segment -= back)
		if (back == FREE_SEGMENT || back > segment)
			return 0;
	uint64_t block = low + (segment << shift);
	return memory_uint(memory, block + fields->block.is_used, 1) ? block + fields->block.bytes
								     : 0;
}

/* Releases keep one thing either as a pointer, or as an offset from @base. */
static uint64_t locate(const struct jvm *jvm, uint64_t blob, uint64_t pointer_field, uint64_t base,
		       uint64_t offset_field)
{
	if (pointer_field != ABSENT)
		return memory_word(jvm->memory, blob + pointer_field);
	return offset_field == ABSENT ? 0 : base + memory_int(jvm->memory, blob + offset_field);
}

static bool find_blob(const struct jvm *jvm, uint64_t address, struct blob *ret)
{
	const struct hotspot_fields *fields = &jvm->fields;
	uint64_t blob = 0;
	for (size_t i = 0; !blob && i < MAX_CODE_HEAPS && jvm->heaps[i]; i++)
		blob = search_heap(jvm, jvm->heaps[i], address);
	ret->address = blob;
	ret->code_begin =
		locate(jvm, blob, fields->blob.code_begin, blob, fields->blob.code_offset);
	ret->end = blob + memory_uint(jvm->memory, blob + fields->blob.size, 4);
	return blob && address >= ret->code_begin && address < ret->end &&
	       memory_string(jvm->memory, memory_word(jvm->memory, blob + fields->blob.name),
			     ret->name, sizeof(ret->name));
}

/* An nmethod's table of addresses, the scopes that those lead to, and the methods of the scopes. */
struct debug_info {
	uint64_t pcs, n_pcs, scopes, metadata;
};

static struct debug_info find_debug_info(const struct jvm *jvm, uint64_t blob)
{
	struct memory *memory = jvm->memory;
	const struct hotspot_fields *fields = &jvm->fields;
	bool is_apart = fields->nmethod.immutable_data != ABSENT;
	uint64_t base =
		is_apart ? memory_word(memory, blob + fields->nmethod.immutable_data) : blob;
	struct debug_info info = {
		.pcs = locate(jvm, blob, ABSENT, base, fields->nmethod.pcs_offset),
		.scopes = locate(jvm, blob, fields->nmethod.scopes, base,
				 fields->nmethod.scopes_offset),
	};
	uint64_t end = is_apart ? info.scopes
				: locate(jvm, blob, ABSENT, base, fields->nmethod.pcs_end_offset);
	info.n_pcs = end > info.pcs ? (end - info.pcs) / fields->pc.bytes : 0;
	if (fields->blob.mutable_data != ABSENT)
		info.metadata = memory_word(memory, blob + fields->blob.mutable_data) +
				memory_int(memory, blob + fields->blob.relocation_size);
	else if (is_apart) /* JDK 23 and 24 */
		info.metadata = locate(jvm, blob, ABSENT, blob, fields->blob.data_offset) +
				memory_uint(memory, blob + fields->nmethod.metadata_offset, 2);
	else
		info.metadata = locate(jvm, blob, ABSENT, blob, fields->nmethod.metadata_offset);
	return info;
}

static int64_t pc_offset(const struct jvm *jvm, const struct debug_info *info, uint64_t index)
{
	return memory_int(jvm->memory,
			  info->pcs + index * jvm->fields.pc.bytes + jvm->fields.pc.pc_offset);
}

/* How many entries lie below @offset. */
static uint64_t count_pcs_below(const struct jvm *jvm, const struct debug_info *info,
				int64_t offset)
{
	uint64_t low = 0, high = info->n_pcs;
	while (low < high) {
		uint64_t middle = low + (high - low) / 2;
		if (pc_offset(jvm, info, middle) < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* The outermost scope is the nmethod's own method, which proves that all was read rightly. */
static bool add_scopes(struct jvm *jvm, const struct blob *blob, const struct debug_info *info,
		       uint64_t index, struct finding *ret)
{
	struct memory *memory = jvm->memory;
	const struct hotspot_fields *fields = &jvm->fields;
	uint64_t own = memory_word(memory, blob->address + fields->nmethod.method), method = 0;
	uint32_t offset = index < info->n_pcs
				  ? memory_int(memory, info->pcs + index * fields->pc.bytes +
							       fields->pc.scope_offset)
				  : 0;
	if (!offset)
		return jvm_add_compiled(jvm, own, INT64_MAX, ret);
	while (offset) {
		struct memory_stream scope = { memory, info->scopes + offset, .end = UINT64_MAX };
		offset = jvm_read_number(jvm, &scope);
		method = memory_word(memory,
				     info->metadata + 8ULL * jvm_read_number(jvm, &scope) - 8);
		if (!jvm_add_compiled(jvm, method, (int64_t)jvm_read_number(jvm, &scope) - 1, ret))
			return false;
	}
	return method == own;
}

static bool is_deopt_handler(const struct jvm *jvm, uint64_t blob, uint64_t address)
{
	const struct hotspot_fields *fields = &jvm->fields;
	return address == locate(jvm, blob, fields->nmethod.deopt_handler, blob,
				 fields->nmethod.deopt_offset) ||
	       address == locate(jvm, blob, fields->nmethod.handle_deopt_handler, blob,
				 fields->nmethod.handle_deopt_offset);
}

static bool answer_caller(struct jvm *jvm, const struct blob *blob, uint64_t address,
			  struct finding *ret)
{
	if (is_deopt_handler(jvm, blob->address, address)) {
		ret->answer.kind = CODE_DEOPTIMISED;
		ret->answer.offset = memory_int(
			jvm->memory, blob->address + jvm->fields.nmethod.original_pc_offset);
		return true;
	}
	struct debug_info info = find_debug_info(jvm, blob->address);
	int64_t offset = (int64_t)(address - blob->code_begin);
	uint64_t index = count_pcs_below(jvm, &info, offset);
	if (index < info.n_pcs && pc_offset(jvm, &info, index) == offset)
		return add_scopes(jvm, blob, &info, index, ret);

	/* A call that cannot stop at a safepoint has no entry, and may have pushed registers. */
	struct call_site site = hotspot_examine_call(jvm->memory, address, ret->answer.frame_bytes);
	ret->answer.offset = site.pushed_bytes;
	if (site.is_call)
		return add_scopes(jvm, blob, &info, index, ret);
	return index > 1 && offset - pc_offset(jvm, &info, index - 1) <= MAX_POLL_BYTES &&
	       add_scopes(jvm, blob, &info, index - 1, ret);
}

/* An entry describes the instructions that lead up to it. */
static bool answer_leaf(struct jvm *jvm, const struct blob *blob, uint64_t address,
			struct finding *ret)
{
	struct memory *memory = jvm->memory;
	const struct hotspot_fields *fields = &jvm->fields;
	uint64_t entry =
		fields->nmethod.entry != ABSENT
			? memory_word(memory, blob->address + fields->nmethod.entry)
			: blob->code_begin +
				  memory_uint(memory, blob->address + fields->nmethod.entry_offset,
					      2);
	uint64_t stubs =
		locate(jvm, blob->address, ABSENT, blob->address, fields->nmethod.stubs_offset);
	struct debug_info info = find_debug_info(jvm, blob->address);
	if (address < entry || address >= stubs) {
		ret->answer.frame_bytes = 0;
		finding_set_range(ret, address, address < entry ? blob->code_begin : stubs,
				  address < entry ? entry : blob->end);
		if (address < entry)
			return add_scopes(jvm, blob, &info, info.n_pcs, ret);
		/* The method calls these, so its own frame comes next. */
		ret->answer.kind = CODE_STUB;
		name_add_string(&finding_add_frame(ret)->name, "nmethod stubs");
		return true;
	}
	uint64_t index = count_pcs_below(jvm, &info, (int64_t)(address - blob->code_begin) + 1);
	uint64_t start = index ? blob->code_begin + pc_offset(jvm, &info, index - 1) : entry;
	uint64_t end = index < info.n_pcs ? blob->code_begin + pc_offset(jvm, &info, index) : stubs;
	finding_set_range(ret, address, MAX(start, entry), MIN(end, stubs));
	return add_scopes(jvm, blob, &info, index, ret);
}

static bool unwinds(const struct blob *stub)
{
	static const char *const words[] = { "exception", "rethrow", "deopt", "uncommon" };
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (strcasestr(stub->name, words[i]))
			return true;
	return false;
}

static bool answer_stub(const struct jvm *jvm, const struct blob *blob,
			const struct question *question, struct finding *ret)
{
	ret->answer.kind = CODE_STUB;
	name_add_string(&finding_add_frame(ret)->name, blob->name);
	if (question->key.kind == QUESTION_LEAF) {
		finding_set_range(ret, question->address, blob->code_begin, blob->end);
		if (unwinds(blob))
			ret->answer.kind = CODE_UNWINDING;
		return true;
	}
	struct call_site site =
		hotspot_examine_call(jvm->memory, question->address, ret->answer.frame_bytes);
	ret->answer.offset = site.pushed_bytes;
	/* The barrier that thaws more frames takes the place of a return address. */
	if (!site.is_call && strstr(blob->name, "continuation"))
		ret->answer.kind = CODE_FROZEN;
	return site.is_call || ret->answer.kind == CODE_FROZEN;
}

bool jvm_answer_compiled(struct jvm *jvm, const struct question *question, struct finding *ret)
{
	struct memory *memory = jvm->memory;
	const struct hotspot_fields *fields = &jvm->fields;
	struct answer *answer = &ret->answer;
	struct blob blob;
	if (!find_blob(jvm, question->address, &blob))
		return false;
	bool is_native = strcmp(blob.name, "native nmethod") == 0;
	bool is_method = is_native || strcmp(blob.name, "nmethod") == 0;
	uint64_t serial =
		is_method ? memory_uint(memory, blob.address + fields->nmethod.compile_id, 4)
			  : memory_word(memory, blob.address + fields->blob.name);
	answer->code = hash_u64(hash_u64(hash_u64(blob.address) ^ blob.end) ^ serial) | 1;
	answer->kind = CODE_UNCHANGED;
	if (answer->code == question->known_code)
		return true;

	uint32_t frame_words = memory_int(memory, blob.address + fields->blob.frame_words);
	answer->frame_bytes = frame_words < MAX_FRAME_WORDS ? 8 * frame_words : 0;
	answer->has_frame_pointer = is_native || !is_method;
	answer->kind = CODE_FUNCTION;
	if (!is_method)
		return answer_stub(jvm, &blob, question, ret);
	return question->key.kind == QUESTION_LEAF
		       ? answer_leaf(jvm, &blob, question->address, ret)
		       : answer_caller(jvm, &blob, question->address, ret);
}
