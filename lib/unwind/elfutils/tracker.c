#include "unwind/elfutils/tracker.h"

#include "unwind/elfutils/cfi_rule.h"
#include "unwind/elfutils/stacktrace_compat.h"

enum {
	MAX_DWFLS = 16,
	/* A Dwfl keeps each FDE that it has parsed, and the tracker each pid that it has seen. */
	MAX_RULES_PER_DWFL = 2048,
	MAX_MODULES_PER_DWFL = 256,
	MAX_DWFLS_PER_TRACKER = 4096,
};

struct module {
	const struct unwind_table *table;
	uint64_t bias;
	Dwfl_Module *module;
};

struct process_dwfl {
	Dwfl *dwfl; /* NULL for a free slot */
	uint32_t pid;
	unsigned n_rules;
	uint64_t last_use;
	bool is_stale;
	ARRAY(struct module) modules;
};

struct tracker {
	Dwflst_Process_Tracker *tracker;
	struct process_dwfl slots[MAX_DWFLS];
	struct process_dwfl *walking; /* which must not be dropped */
	uint64_t n_uses;
	unsigned n_made;
	volatile uint64_t *busy_tag;
};

static int find_elf(UNUSED Dwfl_Module *module, void **table, UNUSED const char *name,
		    UNUSED Dwarf_Addr base, UNUSED char **file_name, Elf **ret)
{
	*ret = elf_begin(-1, ELF_C_READ_MMAP, ((const struct unwind_table *)*table)->cfi.elf);
	return -1;
}

/* The standard one would search the disk, and even the network, in the middle of a walk. */
static int find_no_debuginfo(UNUSED Dwfl_Module *module, UNUSED void **table,
			     UNUSED const char *name, UNUSED Dwarf_Addr base,
			     UNUSED const char *file_name, UNUSED const char *link,
			     UNUSED GElf_Word crc, UNUSED char **ret_name)
{
	return -1;
}

static const Dwfl_Callbacks callbacks = { .find_elf = find_elf,
					  .find_debuginfo = find_no_debuginfo };

struct tracker *tracker_new(volatile uint64_t *busy_tag)
{
	struct tracker *tracker = calloc(1, sizeof(*tracker));
	if (tracker)
		tracker->busy_tag = busy_tag;
	return tracker;
}

static void drop(struct process_dwfl *slot)
{
	dwfl_end(slot->dwfl);
	ARRAY_RELEASE(&slot->modules);
	*slot = (struct process_dwfl){ 0 };
}

static void drop_all(struct tracker *tracker)
{
	for (size_t i = 0; i < MAX_DWFLS; i++)
		drop(&tracker->slots[i]);
	if (tracker->tracker)
		dwflst_tracker_end(TAKE(tracker->tracker));
	tracker->n_made = 0;
}

void tracker_free(struct tracker *tracker)
{
	if (tracker)
		drop_all(tracker);
	free(tracker);
}

void tracker_forget(struct tracker *tracker, const struct unwind_table *table)
{
	for (struct process_dwfl *slot = tracker->slots; slot < tracker->slots + MAX_DWFLS; slot++)
		for (size_t i = 0; i < slot->modules.n; i++)
			if (slot->modules.items[i].table == table)
				drop(slot);
}

static struct process_dwfl *get_dwfl(struct tracker *tracker, uint32_t pid)
{
	if (tracker->walking)
		return tracker->walking;
	struct process_dwfl *slot = tracker->slots;
	for (size_t i = 0; i < MAX_DWFLS && slot->pid != pid; i++)
		if (tracker->slots[i].pid == pid || tracker->slots[i].last_use < slot->last_use)
			slot = &tracker->slots[i];
	if (slot->pid != pid || slot->is_stale || slot->n_rules >= MAX_RULES_PER_DWFL)
		drop(slot);

	if (!slot->dwfl) {
		if (tracker->n_made == MAX_DWFLS_PER_TRACKER)
			drop_all(tracker);
		tracker->n_made++;
		tracker->tracker = tracker->tracker ?: dwflst_tracker_begin(&callbacks);
		slot->dwfl = tracker->tracker ? dwflst_tracker_dwfl_begin(tracker->tracker) : NULL;
		slot->pid = pid;
	}
	slot->last_use = ++tracker->n_uses;
	return slot->dwfl ? slot : NULL;
}

/* NULL on failure, with @slot marked stale if the process has mapped something else there. */
static Dwfl_Module *get_module(struct process_dwfl *slot, const struct code_region *region)
{
	const struct unwind_table *table = region->table;
	uint64_t start = region->bias + table->cfi.start, end = region->bias + table->cfi.end;
	ARRAY_FOR_EACH(known, &slot->modules) {
		if (known->table == table && known->bias == region->bias)
			return known->module;
		slot->is_stale |= known->table->architecture != table->architecture ||
				  (known->bias + known->table->cfi.start < end &&
				   start < known->bias + known->table->cfi.end);
	}
	slot->is_stale |= slot->modules.n == MAX_MODULES_PER_DWFL;
	if (slot->is_stale || ARRAY_RESERVE(&slot->modules, 1) < 0)
		return NULL;

	dwfl_report_begin_add(slot->dwfl);
	Dwfl_Module *module = dwfl_report_module(slot->dwfl, "", start, end);
	if (dwfl_report_end(slot->dwfl, NULL, NULL) != 0 || !module)
		return NULL;
	void **user_data;
	dwfl_module_info(module, &user_data, NULL, NULL, NULL, NULL, NULL, NULL);
	*user_data = region->table;
	slot->modules.items[slot->modules.n++] = (struct module){ table, region->bias, module };
	return module;
}

/* A file's rows are the same in every process, and making a Dwfl costs more than many of them. */
static uint32_t choose_process(const struct tracker *tracker, uint32_t pid,
			       struct code_region *region)
{
	for (size_t i = 0; !tracker->walking && i < MAX_DWFLS; i++) {
		const struct process_dwfl *slot = &tracker->slots[i];
		ARRAY_FOR_EACH(known, &slot->modules) {
			if (known->table == region->table) {
				region->bias = known->bias;
				return slot->pid;
			}
		}
	}
	return pid;
}

/* After a restore_state, libdw gives the start of the row whose state was remembered. */
static bool is_start_of_row(Dwarf_CFI *cfi, uint64_t start, uint64_t end)
{
	CLEANUP(free) Dwarf_Frame *frame = NULL;
	Dwarf_Addr its_end;
	return dwarf_cfi_addrframe(cfi, start, &frame) == 0 &&
	       dwarf_frame_info(frame, NULL, &its_end, NULL) >= 0 && its_end == end;
}

static struct cfi_row read_row(Dwarf_CFI *cfi, struct unwind_table *table, uint64_t address)
{
	CLEANUP(free) Dwarf_Frame *frame = NULL;
	Dwarf_Addr start, end;
	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) != 0 ||
	    dwarf_frame_info(frame, &start, &end, NULL) < 0)
		return (struct cfi_row){ address, address + 1, { .kind = RULE_NONE } };
	return (struct cfi_row){ start < address && is_start_of_row(cfi, start, end) ? start
										     : address,
				 MAX(end, address + 1),
				 rule_from_cfi(frame, table->architecture, &table->programs) };
}

bool tracker_find_row(struct tracker *tracker, uint32_t pid, const struct code_region *region,
		      const struct indexed_section *section, uint64_t address, struct cfi_row *ret)
{
	struct code_region placed = *region;
	pid = choose_process(tracker, pid, &placed);
	struct process_dwfl *slot = get_dwfl(tracker, pid);
	Dwfl_Module *module = slot ? get_module(slot, &placed) : NULL;
	if (!module && slot && slot->is_stale && (slot = get_dwfl(tracker, pid)))
		module = get_module(slot, &placed);
	if (!module)
		return false;

	struct unwind_table *table = region->table;
	*tracker->busy_tag = table->tag;
	slot->n_rules++;
	Dwarf_Addr bias;
	Dwarf_CFI *cfi = section->section.is_debug ? dwfl_module_dwarf_cfi(module, &bias)
						   : dwfl_module_eh_cfi(module, &bias);
	*ret = read_row(cfi, table, address);
	*tracker->busy_tag = 0;
	return true;
}

struct visit {
	struct tracker *tracker;
	unsigned sp_number;
	tracker_visitor *visitor;
	void *context;
};

static int visit_frame(Dwfl_Frame *frame, void *argument)
{
	struct visit *visit = argument;
	Dwarf_Word pc, sp = 0;
	/* Asking whether the frame is an activation would unwind it before its module is known. */
	if (!dwfl_frame_pc(frame, &pc, NULL))
		return DWARF_CB_ABORT;
	dwfl_frame_reg(frame, visit->sp_number, &sp);
	const struct code_region *region = visit->visitor(visit->context, pc, sp);
	if (!region || !get_module(visit->tracker->walking, region))
		return DWARF_CB_ABORT;
	*visit->tracker->busy_tag = region->table->tag;
	return DWARF_CB_OK;
}

int tracker_walk(struct tracker *tracker, const struct snapshot *snapshot,
		 const struct code_region *leaf, tracker_visitor *visitor, void *context)
{
	const struct architecture *architecture = snapshot->architecture;

	/* It takes the copy to start at the stack pointer, and may read a word past its end. */
	const struct stack_copy *copy = &snapshot->stacks[0];
	uint64_t skip = MIN(snapshot->registers[architecture->sp] - copy->address, copy->size);
	uint64_t size = copy->size - skip - MIN(copy->size - skip, sizeof(Dwarf_Word));

	struct process_dwfl *slot = get_dwfl(tracker, snapshot->pid);
	if (!slot)
		return -ENOMEM;
	if (!get_module(slot, leaf))
		return slot->is_stale ? -ESTALE : -ENOMEM;
	struct visit visit = { tracker, architecture->sp, visitor, context };
	tracker->walking = slot;
	const struct frames_sample sample = { architecture, snapshot->registers, copy->bytes + skip,
					      size };
	sample_getframes(slot->dwfl, leaf->table->cfi.elf, (pid_t)snapshot->pid, &sample,
			 visit_frame, &visit);
	tracker->walking = NULL;
	*tracker->busy_tag = 0;
	return slot->is_stale ? -ESTALE : 0;
}
