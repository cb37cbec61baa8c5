/*
 * gmon.out, as <sys/gmon_out.h> lays it out. What the executable calls in libraries and the kernel
 * counts in the caller, and an arc counts samples, since nothing counts calls.
 */
#include "format/gmon.h"

#include <sys/gmon_out.h>

#include "analysis/call_graph.h"
#include "analysis/frames.h"
#include "analysis/summary.h"
#include "format/writers.h"

enum {
	BIN_BYTES = 2, /* the finest that gprof can tell */
	N_BINS = 512,  /* in a record; only those with samples are written */
	RECORD_BYTES = BIN_BYTES * N_BINS,
	MAX_TICKS_PER_S = 10000,
};

static bool is_candidate(const char *path, const char *name)
{
	if (!name)
		return is_program(path);
	return strcmp(path, name) == 0 || strcmp(basename(path), name) == 0;
}

int gmon_choose_executable(const struct profile *profile, const char *name)
{
	CLEANUP(free) bool *is_kept = calloc(profile->frames.n, sizeof(*is_kept));
	CLEANUP(free) uint64_t *weights = calloc(profile->files.n, sizeof(*weights));
	CLEANUP(call_graph_release) struct call_graph graph = { 0 };
	if (!is_kept || !weights)
		return -ENOMEM;
	const struct profile_frame *frames = profile->frames.items;
	for (size_t id = 1; id < profile->frames.n; id++)
		is_kept[id] =
			frames[id].address && is_candidate(frame_path(profile, &frames[id]), name);
	if (call_graph_build(profile, is_kept, &graph) < 0)
		return -ENOMEM;

	uint32_t best = 0;
	for (size_t id = 1; id < profile->frames.n; id++) {
		weights[frames[id].file] += graph.self[id].weight;
		if (weights[frames[id].file] > weights[best])
			best = frames[id].file;
	}
	return best ? (int)best : -ENOENT;
}

struct writer {
	FILE *out;
	size_t address_size;
	bool is_time;
	uint32_t ticks_per_unit;
};

struct hit {
	uint64_t address;
	uint64_t ticks;
};

static void write_number(const struct writer *writer, uint64_t value, size_t size)
{
	fwrite_unlocked(&value, size, 1, writer->out);
}

/* A bin has 16 bits, and gprof adds up records of one range. Leaves @bins zeroed. */
static void write_histogram(const struct writer *writer, uint64_t start, uint64_t bins[N_BINS])
{
	char dimension[15] = "";
	snprintf(dimension, sizeof(dimension), writer->is_time ? "seconds" : "samples");
	for (bool has_more = true; has_more;) {
		fputc(GMON_TAG_TIME_HIST, writer->out);
		write_number(writer, start, writer->address_size);
		write_number(writer, start + RECORD_BYTES, writer->address_size);
		write_number(writer, N_BINS, sizeof(uint32_t));
		write_number(writer, writer->ticks_per_unit, sizeof(uint32_t));
		fwrite(dimension, sizeof(dimension), 1, writer->out);
		fputc(writer->is_time ? 's' : '1', writer->out);
		has_more = false;
		for (size_t i = 0; i < N_BINS; i++) {
			uint64_t part = MIN(bins[i], UINT16_MAX);
			write_number(writer, part, sizeof(uint16_t));
			bins[i] -= part;
			has_more |= bins[i] != 0;
		}
	}
}

static int compare_addresses(const void *left, const void *right)
{
	const struct hit *a = left, *b = right;
	return COMPARE(a->address, b->address);
}

static int write_histograms(const struct writer *writer, const struct profile *profile,
			    const struct call_graph *graph)
{
	CLEANUP(free) struct hit *hits = calloc(profile->frames.n, sizeof(*hits));
	if (!hits || !graph->self)
		return -ENOMEM;

	/* Rounding the running total keeps the whole exact. */
	size_t n = 0;
	unsigned __int128 weight = 0, ticks = 0;
	for (size_t id = 1; id < profile->frames.n; id++) {
		weight += graph->self[id].weight;
		unsigned __int128 next =
			writer->is_time
				? (weight * writer->ticks_per_unit + NS_PER_S / 2) / NS_PER_S
				: ticks + graph->self[id].count;
		if (next > INT32_MAX)
			return -EOVERFLOW;
		if (graph->self[id].count)
			hits[n++] = (struct hit){ profile->frames.items[id].address, next - ticks };
		ticks = next;
	}
	qsort(hits, n, sizeof(*hits), compare_addresses);

	uint64_t bins[N_BINS] = { 0 };
	for (size_t i = 0; i < n; i++) {
		uint64_t offset = hits[i].address % RECORD_BYTES, start = hits[i].address - offset;
		bins[offset / BIN_BYTES] += hits[i].ticks;
		if (i + 1 == n || hits[i + 1].address - start >= RECORD_BYTES)
			write_histogram(writer, start, bins);
	}
	return 0;
}

/* A tick is a sample if it can be, and longer where gprof's int would overflow. */
static uint32_t choose_rate(const struct summary *summary)
{
	uint64_t rate = NS_PER_S / MAX(summary->shortest_period, NS_PER_S / MAX_TICKS_PER_S);
	uint64_t highest = INT32_MAX / (summary->weight / NS_PER_S + 1);
	return MAX(MIN(rate, highest), 1);
}

int write_gmon(const struct profile *profile, const struct format_options *options, FILE *out)
{
	const struct profile_frame *frames = profile->frames.items;
	CLEANUP(free) bool *is_kept = calloc(profile->frames.n, sizeof(*is_kept));
	CLEANUP(call_graph_release) struct call_graph graph = { 0 };
	struct summary summary;
	if (!is_kept)
		return -ENOMEM;
	for (size_t id = 1; id < profile->frames.n; id++)
		is_kept[id] = frames[id].file == options->executable && frames[id].address &&
			      frames[id].kind != FRAME_INLINED;
	int err = summarize(profile, &summary) ?: call_graph_build(profile, is_kept, &graph);
	if (err < 0)
		return err;

	struct writer writer = {
		.out = out,
		.address_size = options->executable_is_32_bit ? sizeof(uint32_t) : sizeof(uint64_t),
		.is_time = unit_is_time(summary.unit),
		.ticks_per_unit = unit_is_time(summary.unit) ? choose_rate(&summary) : 1,
	};
	struct gmon_hdr header = { .cookie = GMON_MAGIC, .version = { GMON_VERSION } };
	fwrite(&header, sizeof(header), 1, out);
	for (size_t id = 0; id < graph.calls.n; id++) {
		fputc(GMON_TAG_CG_ARC, out);
		write_number(&writer, frames[graph.calls.items[id].caller].address,
			     writer.address_size);
		write_number(&writer, frames[graph.calls.items[id].callee].address,
			     writer.address_size);
		write_number(&writer, MIN(graph.call_costs.items[id].count, UINT32_MAX),
			     sizeof(uint32_t));
	}
	return write_histograms(&writer, profile, &graph);
}
