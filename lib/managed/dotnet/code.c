/* From an address to its function and its method, by the tables of the runtime's own stack walks.
 */
#include "managed/dotnet/clr.h"

enum {
	/* The map of ranges is a tree, with a level for each byte of the address above these bits.
	 */
	RANGE_CHUNK_BITS = 17,
	N_RANGE_LEVELS = 5,
	RANGE_TAG = 1, /* on its pointers */
	MAX_FRAGMENTS = 256,

	RANGE_COLLECTIBLE = 1,
	RANGE_HEAP = 2,
	RANGE_STUBS = 4,

	NIBBLE_BYTES = 32, /* of code */
	NIBBLES_PER_UNIT = 8,
	UNIT_BYTES = NIBBLES_PER_UNIT * NIBBLE_BYTES,
	CODE_ALIGNMENT = 4,
	FIRST_POINTER_NIBBLE = 9,
	MAX_METHOD_BYTES = 4 * MIB,

	MAX_HANDLERS = 4096,
	SLOTS_PER_BUCKET = 4,
	MAX_PROBES = 256,
};

/* As in a PE file. The addresses are relative to the range. */
struct runtime_function {
	uint32_t start, end, unwind_info;
};

struct function_table {
	uint64_t base, entries;
	uint32_t n;
	bool is_constant;
};

static uint64_t find_range(const struct clr *clr, uint64_t address)
{
	const struct clr_layout *layout = &clr->layout;
	struct memory *memory = clr->memory;
	uint64_t node = clr->range_map;
	for (unsigned level = N_RANGE_LEVELS; node && level--;) {
		uint64_t index = (uint8_t)(address >> (RANGE_CHUNK_BITS + 8 * level));
		node = memory_word(memory, node + 8 * index) & ~RANGE_TAG;
	}
	for (size_t i = 0; node && i < MAX_FRAGMENTS; i++) {
		if (address >= memory_word(memory, node + layout->fragment.start) &&
		    address < memory_word(memory, node + layout->fragment.end))
			return memory_word(memory, node + layout->fragment.range);
		node = memory_word(memory, node + layout->fragment.next) & ~RANGE_TAG;
	}
	return 0;
}

static struct clr_function read_function(const struct clr *clr, const struct function_table *table,
					 uint64_t index)
{
	struct runtime_function entry;
	clr->memory->reads_constants = table->is_constant;
	memory_read(clr->memory, table->entries + index * sizeof(entry), &entry, sizeof(entry));
	clr->memory->reads_constants = false;
	return (struct clr_function){ table->base + entry.start, table->base + entry.end,
				      table->base + entry.unwind_info };
}

/* Returns its index, or -1. */
static int64_t find_function(const struct clr *clr, const struct function_table *table,
			     uint64_t address, struct clr_function *ret)
{
	for (int64_t low = 0, high = table->n; low < high;) {
		int64_t middle = (low + high) / 2;
		*ret = read_function(clr, table, middle);
		if (address < ret->start)
			high = middle;
		else if (address >= ret->end)
			low = middle + 1;
		else
			return ret->end - ret->start <= MAX_METHOD_BYTES ? middle : -1;
	}
	return -1;
}

/*
 * Each nibble says where a method begins in its stretch of code, if one does. From .NET 10 on, a
 * unit that lies within a method points to its start instead. Returns the last start, or 0.
 */
static uint64_t find_method_start(const struct clr *clr, uint64_t heap, uint64_t address)
{
	uint64_t base = memory_word(clr->memory, heap + clr->layout.heap.map_base);
	uint64_t map = memory_word(clr->memory, heap + clr->layout.heap.map);
	uint64_t offset = address - base, last = offset / UNIT_BYTES;
	for (uint64_t n = 0; n <= MIN(last, MAX_METHOD_BYTES / UNIT_BYTES); n++) {
		uint64_t index = last - n, unit = memory_uint(clr->memory, map + 4 * index, 4);
		if (unit % 16 >= FIRST_POINTER_NIBBLE)
			return base + unit / 16 * 16 +
			       (unit % 16 - FIRST_POINTER_NIBBLE) * CODE_ALIGNMENT;
		for (uint64_t end = (index + 1) * UNIT_BYTES; unit;
		     unit /= 16, end -= NIBBLE_BYTES) {
			uint64_t start = end - NIBBLE_BYTES + (unit % 16 - 1) * CODE_ALIGNMENT;
			if (unit % 16 && start <= offset)
				return base + start;
		}
	}
	return 0;
}

/* Before a block of stubs lies a small number in place of a header, at which nothing is read. */
static void find_compiled(const struct clr *clr, uint64_t range, uint64_t address,
			  struct clr_code *code)
{
	const struct clr_layout *layout = &clr->layout;
	struct memory *memory = clr->memory;
	uint64_t heap = memory_word(memory, range + layout->range.heap);
	if (address < memory_word(memory, heap + layout->heap.start) ||
	    address >= memory_word(memory, heap + layout->heap.end))
		return;
	uint64_t start = find_method_start(clr, heap, address);
	uint64_t header = memory_word(memory, start - 8);
	struct function_table table = {
		memory_word(memory, range + layout->range.start), header + layout->header.functions,
		.n = memory_uint(memory, header + layout->header.n_functions, 4)
	};
	int64_t index = find_function(clr, &table, address, &code->function);
	if (index < 0 || read_function(clr, &table, 0).start != start)
		return;
	code->kind = index ? CLR_HANDLER : CLR_BODY;
	code->method = memory_word(memory, header + layout->header.method);
}

/* The table is hashed twice. Its size lies in place of a first bucket. */
static uint64_t find_by_entry(struct memory *memory, uint64_t buckets, uint64_t entry)
{
	struct {
		uint64_t keys[SLOTS_PER_BUCKET], values[SLOTS_PER_BUCKET];
	} bucket;
	uint32_t n = memory_uint(memory, buckets, 4), hash = entry >> 2;
	for (size_t i = 0; n > 1 && i < MAX_PROBES; i++) {
		memory_read(memory, buckets + (1ULL + hash % n) * sizeof(bucket), &bucket,
			    sizeof(bucket));
		/* Values are halved, which frees a bit to say that the bucket has overflowed. */
		for (size_t slot = 0; slot < SLOTS_PER_BUCKET; slot++)
			if (bucket.keys[slot] == entry)
				return bucket.values[slot] << 1;
		if (!(bucket.values[0] >> 63))
			break;
		hash += 1 + ((uint32_t)(entry >> 5) + 1) % (n - 1);
	}
	return 0;
}

/* The runtime notes each method's entry before it first runs. Its handlers follow it, unnoted. */
static void find_precompiled(const struct clr *clr, uint64_t range, uint64_t address,
			     struct clr_code *code)
{
	const struct clr_layout *layout = &clr->layout;
	struct memory *memory = clr->memory;
	uint64_t module = memory_word(memory, range + layout->range.module);
	uint64_t info = memory_word(memory, module + layout->module.precompiled);
	code->is_constant = !code->may_be_freed;
	struct function_table table = {
		memory_word(memory, range + layout->range.start),
		memory_word(memory, info + layout->precompiled.functions),
		memory_uint(memory, info + layout->precompiled.n_functions, 4), code->is_constant
	};
	int64_t index = find_function(clr, &table, address, &code->function);
	if (index < 0)
		return;
	code->kind = CLR_BODY;
	/* Parts that were moved away as cold lie after all the methods. */
	if (memory_int(memory, info + layout->precompiled.n_cold) &&
	    index >= memory_int(memory, memory_word(memory, info + layout->precompiled.cold)))
		return;

	uint64_t map = memory_word(memory, info + layout->precompiled.composite) +
		       layout->precompiled.methods;
	uint64_t buckets = memory_word(memory, map + layout->buckets), buckets_now;
	code->method = find_by_entry(memory, buckets, code->function.start);
	for (int64_t n = 1; !code->method && n <= MIN(index, MAX_HANDLERS); n++) {
		code->kind = CLR_HANDLER;
		code->method =
			find_by_entry(memory, buckets, read_function(clr, &table, index - n).start);
	}
	if (code->kind == CLR_BODY)
		return;
	/* If the table has grown and been freed, a method would pass for a handler of another. */
	memory_read_through(memory, map + layout->buckets, &buckets_now, sizeof(buckets_now));
	if (buckets_now != buckets) {
		memory->was_seen_moving = true;
		code->method = 0;
	}
}

struct clr_code clr_find_code(const struct clr *clr, uint64_t address)
{
	uint64_t range = find_range(clr, address);
	if (!range)
		return (struct clr_code){ .kind = CLR_UNCLAIMED };
	uint32_t flags = memory_uint(clr->memory, range + clr->layout.range.flags, 4);
	struct clr_code code = { CLR_BETWEEN_FUNCTIONS, .may_be_freed = flags & RANGE_COLLECTIBLE };
	if (flags & RANGE_STUBS)
		code.kind = CLR_STUBS;
	else if (flags & RANGE_HEAP)
		find_compiled(clr, range, address, &code);
	else
		find_precompiled(clr, range, address, &code);
	return code;
}
