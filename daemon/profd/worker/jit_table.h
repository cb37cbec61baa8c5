/* The processes that may have compiled code, as many as fit in a limit. */
#pragma once

#include "abi/record.h"
#include "profd/worker/jit_process.h"

/* Zeroed but for the first two fields, it is empty. */
struct jit_table {
	struct jit_context *context;
	size_t max_bytes; /* of the records, without their names and samples */
	size_t bytes;
	struct jit_process *by_pid, *by_life;
	struct jit_process *all;    /* the one sampled longest ago first */
	struct jit_process *active; /* those that may need something done after a drain */
};

/* The one that has @pid now, or NULL. */
struct jit_process *jit_table_find(const struct jit_table *table, uint32_t pid);

/* Adds it if need be, and makes it active. Another may have to go. NULL if none can. */
struct jit_process *jit_table_get(struct jit_table *table, uint32_t pid);

/* Likewise the one that @record is of, which may be its pid's last owner. */
struct jit_process *jit_table_identify(struct jit_table *table, const struct sample_record *record);

/* Its pid is another's now. Its samples still find it. */
void jit_table_replace(struct jit_table *table, struct jit_process *process);

void jit_table_set_dump(struct jit_table *table, struct jit_process *process,
			const struct reported_mapping *mapping);
void jit_table_deactivate(struct jit_table *table, struct jit_process *process);

/* It must be at rest. */
void jit_table_remove(struct jit_table *table, struct jit_process *process);
