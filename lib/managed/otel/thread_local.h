/* Finds where each thread has its copy of an exported variable, from what the loader has left. */
#pragma once

#include "abi/otel.h"
#include "managed/library.h"
#include "managed/reading.h"

struct thread_local_place {
	enum otel_storage storage;
	uint64_t offset, module;
};

/* Its storage is OTEL_NOWHERE if no loaded file tells. */
struct thread_local_place thread_local_find(const struct reading_source *source,
					    struct memory *memory, const char *name);

/* What differs between machines. */
struct thread_local_abi {
	/* The types of the relocations that give an offset, a module, and a descriptor. */
	uint32_t initial_exec, general_dynamic, descriptor;
	/* From the thread pointer to the program's own @segment, whose alignment is at least 1. */
	uint64_t (*program_offset)(const Elf64_Phdr *segment);
};

extern const struct thread_local_abi thread_local_abi;
