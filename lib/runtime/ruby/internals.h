/*
 * Finds what CRuby does not export, and a distribution strips, in the code of functions that it
 * does export. Addresses are the file's own, and 0 stands for what was not found.
 */
#pragma once

#include "object/image.h"

struct ruby_internals {
	uint64_t run;		      /* rb_vm_exec(), each call of which has a run of frames */
	uint64_t core;		      /* vm_exec_core(), its loop */
	uint64_t symbols;	      /* ruby_global_symbols.ids */
	uint64_t tls_index, tls_slot; /* with @context, as in abi/ruby_layout.h */
	int32_t context;
	bool has_context;
	uint32_t shapes;
};

/* @image is of the machine that profd runs on. */
struct ruby_internals ruby_find_internals(const struct image *image);
