/*
 * Where CoreCLR keeps what leads from an address to a method's name. .NET 10 describes all of it in
 * its contract descriptor, 9 a part, and 8 none. A single-file application has no descriptor.
 */
#pragma once

#include "managed/library.h"

/* The debugger's table of the runtime's variables. */
#define CLR_TABLE_SYMBOL "g_dacTable"
#define CLR_DESCRIPTOR_SYMBOL "DotNetRuntimeContractDescriptor"

enum {
	FIRST_CLR_RELEASE = 8,
	LAST_CLR_RELEASE = 10,
	MAX_DESCRIPTOR_BYTES = 64 * KIB,
};

/* Offsets, but for the chunk's size. */
struct clr_layout {
	unsigned release;
	struct {
		uint16_t next, start, end, range;
	} fragment;
	struct {
		uint16_t start, flags, module, heap;
	} range;
	struct {
		uint16_t start, end, map_base, map;
	} heap;
	struct {
		uint16_t method, n_functions, functions;
	} header;
	struct {
		uint16_t composite, n_functions, functions, n_cold, cold, methods;
	} precompiled;
	uint16_t buckets;
	struct {
		uint16_t token, chunk_index, flags, dynamic_name;
	} method;
	struct {
		uint16_t size, type, tokens;
	} chunk;
	struct {
		uint16_t flags2, n_virtuals, module, canonical;
	} type;
	struct {
		uint16_t assembly, precompiled;
	} module;
	uint16_t assembly_image, image_view;
	struct {
		uint16_t start, flags;
	} view;
};

/* False for a release that is not known. @scratch has MAX_DESCRIPTOR_BYTES. */
bool clr_read_layout(const struct library *library, char *scratch, struct clr_layout *ret);
