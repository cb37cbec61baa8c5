#include "managed/otel/thread_local.h"

enum {
	MAX_MODULES = 4096
};

static bool is_offset(uint64_t word)
{
	return word + MAX_OTEL_OFFSET <= 2ULL * MAX_OTEL_OFFSET;
}

static struct thread_local_place static_place(uint64_t offset)
{
	return (struct thread_local_place){ is_offset(offset) ? OTEL_STATIC : OTEL_NOWHERE,
					    .offset = offset };
}

/* Both C libraries keep a module's number and an offset side by side. Whose it is comes later. */
static struct thread_local_place module_place(struct memory *memory, uint64_t address)
{
	uint64_t module = memory_word(memory, address), offset = memory_word(memory, address + 8);
	bool is_sound = module && module < MAX_MODULES && offset < MAX_OTEL_OFFSET;
	return (struct thread_local_place){ is_sound ? OTEL_IN_MUSL_MODULE : OTEL_NOWHERE, offset,
					    module };
}

static struct thread_local_place follow_relocation(struct memory *memory, uint32_t type,
						   uint64_t slot)
{
	if (type == thread_local_abi.initial_exec)
		return static_place(memory_word(memory, slot));
	if (type == thread_local_abi.general_dynamic)
		return module_place(memory, slot);
	if (type != thread_local_abi.descriptor)
		return (struct thread_local_place){ 0 };
	/* A function, and its argument: the offset, if the loader had room beside the others. */
	uint64_t argument = memory_word(memory, slot + 8);
	return argument && is_offset(argument) ? static_place(argument)
					       : module_place(memory, argument);
}

static struct thread_local_place search_relocations(const struct library *library,
						    struct relocation_table table, uint64_t first,
						    uint64_t symbol)
{
	struct thread_local_place place = { 0 };
	Elf64_Rela entry;
	for (uint64_t i = first;
	     !place.storage && i < table.size / sizeof(entry) &&
	     memory_read(library->memory, table.address + i * sizeof(entry), &entry, sizeof(entry));
	     i++)
		if (ELF64_R_SYM(entry.r_info) == symbol)
			place = follow_relocation(library->memory, ELF64_R_TYPE(entry.r_info),
						  library->bias + entry.r_offset);
	return place;
}

/* A library's own references lead to whichever definition the loader has chosen. */
static struct thread_local_place find_in(const struct library *library, const char *name)
{
	Elf64_Sym symbol;
	uint64_t index;
	if (!library_find_symbol(library, name, &symbol, &index) ||
	    ELF64_ST_TYPE(symbol.st_info) != STT_TLS)
		return (struct thread_local_place){ 0 };
	if (library->is_program) {
		Elf64_Phdr segment = library->thread_locals;
		segment.p_align = segment.p_align ?: 1;
		return static_place(thread_local_abi.program_offset(&segment) + symbol.st_value);
	}
	struct thread_local_place place =
		search_relocations(library, library->call_relocations, 0, index);
	return place.storage ? place
			     : search_relocations(library, library->relocations,
						  library->n_relative, index);
}

struct thread_local_place thread_local_find(const struct reading_source *source,
					    struct memory *memory, const char *name)
{
	struct thread_local_place place = { 0 };
	bool is_glibc = false;
	uint64_t header;
	for (size_t i = 0; i < MAX_LIBRARIES && (header = source->next_library(source->context));
	     i++) {
		struct library library;
		if (!library_open(memory, header, &library))
			continue;
		is_glibc = is_glibc || library_symbol(&library, "gnu_get_libc_version");
		place = place.storage ? place : find_in(&library, name);
	}
	if (place.storage == OTEL_IN_MUSL_MODULE && is_glibc)
		place.storage = OTEL_IN_GLIBC_MODULE;
	return place;
}
