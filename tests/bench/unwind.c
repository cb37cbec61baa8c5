/*
 * Unwinds the same snapshots of a real program with the rule cache and with the tracker alone.
 * usage: unwind N-SNAPSHOTS COMMAND...
 */
#include "../support/tracee.h"
#include "base/clock.h"
#include "runtime/runtime.h"

enum {
	N_PASSES = 5
};

typedef ARRAY(struct snapshot) snapshots;

struct pass {
	int64_t ns;
	uint64_t n_frames;
	uint64_t n_complete;
};

static struct pass run_pass(struct unwinder *unwinder, enum unwind_mode mode, struct tracee *tracee,
			    const snapshots *all)
{
	struct pass pass = { .ns = -clock_ns(CLOCK_THREAD_CPUTIME_ID) };
	ARRAY_FOR_EACH(snapshot, all) {
		struct unwind_result result;
		if (unwind(unwinder, mode, snapshot,
			   &(struct code_map){ tracee_find_code, .context = tracee }, &result) < 0)
			abort();
		pass.n_frames += result.n_frames;
		pass.n_complete += result.stop == UNWIND_COMPLETE;
	}
	pass.ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
	return pass;
}

static int compare_passes(const void *a, const void *b)
{
	int64_t difference = ((const struct pass *)a)->ns - ((const struct pass *)b)->ns;
	return (difference > 0) - (difference < 0);
}

static void report(enum unwind_mode mode, struct tracee *tracee, const snapshots *all)
{
	uint64_t busy_tag;
	CLEANUP(unwinder_free) struct unwinder *unwinder = unwinder_new(&busy_tag);
	struct pass first = run_pass(unwinder, mode, tracee, all), later[N_PASSES];
	for (size_t i = 0; i < N_PASSES; i++)
		later[i] = run_pass(unwinder, mode, tracee, all);
	qsort(later, N_PASSES, sizeof(*later), compare_passes);
	double n = (double)all->n;
	const struct pass *median = &later[N_PASSES / 2];
	printf("\"%s\": {\"first_ns\": %.0f, \"ns\": %.0f, \"frames\": %.1f, \"complete\": %.4f}",
	       unwind_mode_name(mode), (double)first.ns / n, (double)median->ns / n,
	       (double)first.n_frames / n, (double)first.n_complete / n);
}

static void load_runtimes(const struct object_file *file, struct unwind_table *table)
{
	struct binary_runtimes runtimes;
	if (runtimes_load(file, table, &runtimes) < 0)
		abort();
	runtimes_release(&runtimes);
}

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	static uint8_t stack[TRACEE_MAX_STACK];
	struct tracee tracee;
	tracee_start(&tracee, argv + 2);
	tracee.on_table = load_runtimes;
	snapshots all = { 0 };
	while (all.n < strtoul(argv[1], NULL, 10) && tracee_run_for(&tracee, 300)) {
		if (all.n % 64 == 0)
			tracee_load_code(&tracee);
		struct snapshot snapshot = tracee_snapshot(&tracee, stack);
		snapshot.stacks[0].bytes =
			memcpy(malloc(snapshot.stacks[0].size + 1), stack, snapshot.stacks[0].size);
		if (ARRAY_PUSH(&all, snapshot) < 0)
			abort();
	}
	printf("{\"snapshots\": %zu, ", all.n);
	report(UNWIND_FAST, &tracee, &all);
	printf(", ");
	report(UNWIND_LIBDWFL, &tracee, &all);
	puts("}");
	tracee_end(&tracee);
	return 0;
}
