/* The layouts that HotSpot publishes for its own debugger, in the tables gHotSpotVM*. */
#pragma once

#include "managed/library.h"

#define HOTSPOT_TABLE_SYMBOL "gHotSpotVMStructs"

/* Of an offset, a size or an address that this release does not have. */
#define ABSENT UINT64_MAX

/* A static variable's is its address, and any other field's its offset. */
struct hotspot_fields {
	uint64_t major_version, call_stub_return, interpreter_code, perf_prologue;
	uint64_t code_heap, code_heaps;
	struct {
		uint64_t buffer, limit;
	} queue;
	struct {
		uint64_t length, data;
	} array;
	struct {
		uint64_t low, high, high_boundary;
	} space;
	struct {
		uint64_t memory, segment_map, segment_shift;
	} heap;
	struct {
		uint64_t bytes, is_used;
	} block;
	struct {
		uint64_t name, size, frame_words, code_begin, code_offset;
		uint64_t data_offset, mutable_data, relocation_size;
	} blob;
	struct {
		uint64_t method, compile_id, entry, entry_offset, stubs_offset, original_pc_offset;
		uint64_t deopt_handler, deopt_offset, handle_deopt_handler, handle_deopt_offset;
		uint64_t immutable_data, metadata_offset;
		uint64_t scopes, scopes_offset, pcs_offset, pcs_end_offset;
	} nmethod;
	struct {
		uint64_t bytes, pc_offset, scope_offset;
	} pc;
	uint64_t const_method;
	struct {
		uint64_t bytes, pool, flags, code_size, name_index;
	} body;
	struct {
		uint64_t bytes, tags, holder, length, source_index;
	} pool;
	struct {
		uint64_t name, source_index;
	} class;
	struct {
		uint64_t length, body;
	} symbol;
};

/* False if the JVM has not yet filled them in. */
bool hotspot_read_fields(const struct library *library, struct hotspot_fields *ret);

/* Whether they are all that the decoder needs. */
bool hotspot_fields_suffice(const struct hotspot_fields *fields);
