#include "managed/dotnet/layout.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>

#define VERSION_MARK "@(#)Version "
#define AT(member) offsetof(struct clr_layout, member)

enum {
	MAX_SEGMENTS = 32,
	MAX_DATA_BYTES = 4 * MIB,
	VERSION_BYTES = sizeof(VERSION_MARK "10."),
};

/*
 * By the descriptor's names, in which "!" is a size. The numbers are for where it does not say, by
 * release. dotnet.bats compares them with the descriptors, and the names with the runtime's own.
 */
static const struct field {
	const char *type, *name;
	size_t member;
	uint16_t fallback[LAST_CLR_RELEASE - FIRST_CLR_RELEASE + 1];
} fields[] = {
	{ "RangeSectionFragment", "Next", AT(fragment.next), { 0, 0, 0 } },
	{ "RangeSectionFragment", "RangeBegin", AT(fragment.start), { 8, 8, 8 } },
	{ "RangeSectionFragment", "RangeEndOpen", AT(fragment.end), { 16, 16, 16 } },
	{ "RangeSectionFragment", "RangeSection", AT(fragment.range), { 24, 24, 24 } },
	{ "RangeSection", "RangeBegin", AT(range.start), { 0, 0, 0 } },
	{ "RangeSection", "Flags", AT(range.flags), { 16, 16, 16 } },
	{ "RangeSection", "R2RModule", AT(range.module), { 32, 32, 32 } },
	{ "RangeSection", "HeapList", AT(range.heap), { 40, 40, 40 } },
	{ "CodeHeapListNode", "StartAddress", AT(heap.start), { 16, 16, 16 } },
	{ "CodeHeapListNode", "EndAddress", AT(heap.end), { 24, 24, 24 } },
	{ "CodeHeapListNode", "MapBase", AT(heap.map_base), { 32, 32, 32 } },
	{ "CodeHeapListNode", "HeaderMap", AT(heap.map), { 40, 40, 40 } },
	{ "RealCodeHeader", "MethodDesc", AT(header.method), { 24, 24, 24 } },
	{ "RealCodeHeader", "NumUnwindInfos", AT(header.n_functions), { 32, 32, 32 } },
	{ "RealCodeHeader", "UnwindInfos", AT(header.functions), { 36, 36, 36 } },
	{ "ReadyToRunInfo", "CompositeInfo", AT(precompiled.composite), { 40, 40, 40 } },
	{ "ReadyToRunInfo", "RuntimeFunctions", AT(precompiled.functions), { 80, 80, 80 } },
	{ "ReadyToRunInfo", "NumRuntimeFunctions", AT(precompiled.n_functions), { 88, 88, 88 } },
	{ "ReadyToRunInfo", "HotColdMap", AT(precompiled.cold), { 96, 96, 96 } },
	{ "ReadyToRunInfo", "NumHotColdMap", AT(precompiled.n_cold), { 104, 104, 104 } },
	{ "ReadyToRunInfo",
	  "EntryPointToMethodDescMap",
	  AT(precompiled.methods),
	  { 432, 432, 360 } },
	{ "HashMap", "Buckets", AT(buckets), { 16, 16, 16 } },
	{ "MethodDesc", "Flags3AndTokenRemainder", AT(method.token), { 0, 0, 0 } },
	{ "MethodDesc", "ChunkIndex", AT(method.chunk_index), { 2, 2, 2 } },
	{ "MethodDesc", "Flags", AT(method.flags), { 6, 6, 6 } },
	{ "DynamicMethodDesc", "MethodName", AT(method.dynamic_name), { 24, 32, 32 } },
	{ "MethodDescChunk", "!", AT(chunk.size), { 24, 24, 24 } },
	{ "MethodDescChunk", "MethodTable", AT(chunk.type), { 0, 0, 0 } },
	{ "MethodDescChunk", "FlagsAndTokenRange", AT(chunk.tokens), { 18, 18, 18 } },
	{ "MethodTable", "MTFlags2", AT(type.flags2), { 8, 8, 8 } },
	{ "MethodTable", "NumVirtuals", AT(type.n_virtuals), { 12, 12, 12 } },
	{ "MethodTable", "Module", AT(type.module), { 24, 24, 24 } },
	{ "MethodTable", "EEClassOrCanonMT", AT(type.canonical), { 40, 40, 40 } },
	{ "Module", "PEAssembly", AT(module.assembly), { 272, 280, 216 } },
	{ "Module", "ReadyToRunInfo", AT(module.precompiled), { 1152, 984, 704 } },
	{ "PEAssembly", "PEImage", AT(assembly_image), { 8, 8, 8 } },
	{ "PEImage", "LoadedImageLayout", AT(image_view), { 120, 120, 128 } },
	{ "PEImageLayout", "Base", AT(view.start), { 8, 8, 8 } },
	{ "PEImageLayout", "Flags", AT(view.flags), { 20, 20, 20 } },
};

static unsigned find_release_in(struct memory *memory, uint64_t start, uint64_t size, char *scratch)
{
	for (uint64_t done = 0; done < size; done += MAX_DESCRIPTOR_BYTES - VERSION_BYTES) {
		size_t n = MIN(size - done, MAX_DESCRIPTOR_BYTES - 1);
		memory_read_through(memory, start + done, scratch, n);
		scratch[n] = '\0';
		char *mark = memmem(scratch, n, VERSION_MARK, strlen(VERSION_MARK)), *end;
		unsigned long release = mark ? strtoul(mark + strlen(VERSION_MARK), &end, 10) : 0;
		if (release && *end == '.')
			return MIN(release, UINT16_MAX);
	}
	return 0;
}

/* No symbol gives it, but its data has a string for what(1). */
static unsigned find_release(const struct library *library, char *scratch)
{
	Elf64_Ehdr file;
	memory_read(library->memory, library->header, &file, sizeof(file));
	unsigned release = 0;
	for (size_t i = 0; !release && i < MIN(file.e_phnum, MAX_SEGMENTS); i++) {
		Elf64_Phdr segment;
		memory_read(library->memory, library->header + file.e_phoff + i * sizeof(segment),
			    &segment, sizeof(segment));
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_W)
			release = find_release_in(library->memory, library->bias + segment.p_vaddr,
						  MIN(segment.p_filesz, MAX_DATA_BYTES), scratch);
	}
	return release;
}

/* @ret is empty if there is none. */
static void read_descriptor(const struct library *library, char *ret)
{
	struct {
		char magic[8];
		uint32_t flags, size;
		uint64_t text;
	} head;
	memory_read(library->memory, library_symbol(library, CLR_DESCRIPTOR_SYMBOL), &head,
		    sizeof(head));
	bool is_sound = memcmp(head.magic, "DNCCDAC", sizeof(head.magic)) == 0 &&
			head.size < MAX_DESCRIPTOR_BYTES &&
			memory_read_through(library->memory, head.text, ret, head.size);
	ret[is_sound ? head.size : 0] = '\0';
}

/* What follows the first "@key": from @text on, or NULL. */
static const char *after_key(const char *text, const char *key, const char *opening)
{
	char quoted[64];
	int size = snprintf(quoted, sizeof(quoted), "\"%s\":%s", key, opening);
	const char *found = strstr(text, quoted);
	return found ? found + size : NULL;
}

/*
 * The text is JSON, but a parser would allocate. Each type is a flat object with no spaces, whose
 * values are an offset, or an offset and a type in brackets. Returns -1 if it does not say.
 */
static int find_described(const char *text, const struct field *field)
{
	const char *type = after_key(text, field->type, "{");
	const char *value = type ? after_key(type, field->name, "") : NULL;
	if (!value || value > strchrnul(type, '}'))
		return -1;
	value += *value == '[';
	char *end;
	unsigned long offset = strtoul(value, &end, 10);
	return end > value && offset <= UINT16_MAX ? (int)offset : -1;
}

bool clr_read_layout(const struct library *library, char *scratch, struct clr_layout *ret)
{
	struct clr_layout layout = { .release = find_release(library, scratch) };
	if (layout.release < FIRST_CLR_RELEASE || layout.release > LAST_CLR_RELEASE)
		return false;
	read_descriptor(library, scratch);
	for (const struct field *field = fields; field < fields + ARRAY_SIZE(fields); field++) {
		int offset = find_described(scratch, field);
		*(uint16_t *)((char *)&layout + field->member) =
			offset < 0 ? field->fallback[layout.release - FIRST_CLR_RELEASE] : offset;
	}
	*ret = layout;
	return true;
}
