/*
 * The files that processes map. Each is opened as soon as it is mapped, while it still exists, is
 * loaded when a sample first needs it, and is closed when nothing maps it any more.
 */
#pragma once

#include "profd/worker/binaries.h"
#include "profd/worker/file_reading.h"

enum file_state {
	FILE_CLOSED,
	FILE_OPENING,
	FILE_OPEN,
	FILE_NO_CODE, /* not ELF: a JIT compiler's memory, most likely */
};

struct file_key {
	struct file_identity identity;
	uint64_t path_hash;
};

struct file {
	struct mapped_file counted;
	struct file_key key;
	enum file_state state;
	struct opened_file opened;
	struct binary *binary; /* while it is open */
	int64_t retry_ns;      /* after a failure */
	int64_t used_ns;
	bool is_replaced; /* rewritten in place, so that new mappings get a new record */
	struct file *prev, *next;
	UT_hash_handle hh;
	char path[];
};

struct file_counts {
	size_t n_files;
	size_t n_open;
	uint64_t table_bytes;
	uint64_t n_loads;
	uint64_t n_unreadable; /* attempts that failed, by cause */
	uint64_t n_without_room;
	uint64_t n_crashing;
};

struct files;

/* @on_progress gets what files_find_code() said to wait for. */
struct files *files_new(struct errands *errands, struct unwinder *unwinder,
			void (*on_progress)(void *context, const void *awaited), void *context);

void files_set_limit(struct files *files, uint64_t max_table_bytes);

/* The file of @mapping, or NULL for anonymous memory. It lasts until the next files_expire(). */
struct mapped_file *files_get(struct files *files, const struct reported_mapping *mapping,
			      const struct lineage *lineage);

/* For a code_map. With REGION_PENDING it sets *@ret_awaited, and the region as for REGION_NO_FILE.
 */
enum region_status files_find_code(struct files *files, const struct mapping *mapping,
				   const struct lineage *lineage, uint64_t runtime_address,
				   struct code_region *ret, const void **ret_awaited);

/* Also sets the time that the calls above go by. */
void files_expire(struct files *files, int64_t now_ns);

struct file_counts files_count(const struct files *files);
