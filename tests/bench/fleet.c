/*
 * Fills ClickHouse with the windows of a made-up fleet, as profd-push would. With no arguments, it
 * prints what one host sends in a day. usage: fleet [URL HOSTS MINUTES END-EPOCH HALF]
 *
 * HALF is 0 or 1, for the even or the odd services, so that two can fill at once. To be quick, the
 * hosts of a service share their inserts, but in the last minute each makes its own.
 *
 * A host has 8 CPUs, a quarter busy, at 99 Hz. Its service has most of that in 4 processes, and an
 * agent that all hosts run has the rest. Each program has 50,000 stacks, drawn by Zipf's law.
 */
#include <err.h>
#include <locale.h>
#include <math.h>

#include "base/clock.h"
#include "fleet/clickhouse/upload.h"
#include "format/gzip.h"
#include "profile/import.h"
#include "profile/range.h"

#define PERIOD_NS (NS_PER_S / 99)
#define ZIPF_EXPONENT 1.1

enum {
	N_CPUS = 8,
	SAMPLES_PER_MINUTE = N_CPUS * 99 * 60 / 4,
	N_SERVICES = 20,
	N_PROCESSES = 4,
	AGENT_PERCENT = 4,
	N_STACKS = 50000,
	N_FUNCTIONS = 5000,
	MAX_DEPTH = 40,
	MINUTES_PER_DAY = 24 * 60,
	MEASURED_EVERY = 12, /* minutes, since compressing them all is slow */
};

struct program {
	char name[16];
	struct profile *code;
	uint32_t stacks[N_STACKS]; /* the hottest first */
};

static struct program programs[N_SERVICES + 1]; /* the last is the agent */
static float zipf_sums[N_STACKS];

static uint32_t must(int result)
{
	if (result < 0)
		errx(EXIT_FAILURE, "%s", strerror(-result));
	return result;
}

static uint32_t random_below(uint32_t n)
{
	return (uint32_t)(drand48() * n);
}

static void add_functions(struct program *program)
{
	struct profile *code = program->code;
	char text[96];
	snprintf(text, sizeof(text), "/opt/%.15s/bin/server", program->name);
	struct profile_frame frame = { .file = must(profile_add_file(code, text, "")) };
	for (unsigned i = 0; i < N_FUNCTIONS; i++) {
		snprintf(text, sizeof(text), "%.15s::module%u::Class%u::method%u", program->name,
			 i / 500, i / 20, i);
		frame.name = must(profile_add_string(code, text));
		must(profile_add_frame(code, &frame));
	}
}

/* Each stack branches off an earlier one, near its leaf. */
static void make_program(struct program *program, unsigned number)
{
	snprintf(program->name, sizeof(program->name), number < N_SERVICES ? "svc%u" : "agent",
		 number);
	struct profile *code = program->code = profile_new();
	must(code ? 0 : -ENOMEM);
	add_functions(program);
	for (unsigned i = 0; i < N_STACKS; i++) {
		uint32_t node = i ? program->stacks[random_below(i)] : 0, depth = 0;
		for (unsigned n = 1 + random_below(4); n && node; n--)
			node = code->nodes.items[node].parent;
		for (uint32_t up = node; up; up = code->nodes.items[up].parent)
			depth++;
		for (unsigned n = i ? 1 + random_below(5) : 20; n && depth++ < MAX_DEPTH; n--)
			node = must(profile_add_node(code, node, 1 + random_below(N_FUNCTIONS)));
		program->stacks[i] = node;
	}
}

static unsigned draw_rank(void)
{
	float wanted = (float)drand48() * zipf_sums[N_STACKS - 1];
	unsigned low = 0;
	for (unsigned n = N_STACKS; n > 1; n -= n / 2)
		low += zipf_sums[low + n / 2 - 1] < wanted ? n / 2 : 0;
	return low;
}

static void add_process(struct profile *window, struct importer *importer,
			const struct program *program, uint32_t pid, unsigned n_samples)
{
	char unit[32], cgroup[64];
	snprintf(unit, sizeof(unit), "%.15s.service", program->name);
	snprintf(cgroup, sizeof(cgroup), "/system.slice/%s", unit);
	struct profile_labels labels = { .pid = pid,
					 .uid = 33,
					 .comm = must(profile_add_string(window, program->name)),
					 .unit = must(profile_add_string(window, unit)),
					 .cgroup = must(profile_add_string(window, cgroup)) };
	struct profile_sample sum = {
		.time_ns = window->start_ns,
		.labels = must(profile_add_labels(window, &labels)),
		.event = must(profile_add_event(window, EVENT_CPU, UNIT_CPU_NS, PERIOD_NS)),
	};
	static uint32_t counts[N_STACKS];
	for (unsigned i = 0; i < n_samples; i++)
		counts[draw_rank()]++;
	must(importer_follow(importer, program->code));
	for (unsigned rank = 0; rank < N_STACKS; counts[rank++] = 0) {
		if (!counts[rank])
			continue;
		sum.count = counts[rank];
		sum.weight = sum.count * PERIOD_NS;
		sum.stack = must(import_stack(importer, program->stacks[rank]));
		must(ARRAY_PUSH(&window->samples, sum));
	}
}

/* Returns how many sums the window has. */
static size_t add_window(struct upload *upload, unsigned host, int64_t start_ns)
{
	CLEANUP(profile_free) struct profile *window = profile_new();
	must(window ? 0 : -ENOMEM);
	window->start_ns = start_ns;
	window->end_ns = start_ns + NS_PER_MINUTE;
	must(ARRAY_PUSH(&window->spans,
			(struct profile_span){ start_ns, window->end_ns, SAMPLES_PER_MINUTE,
					       3 * SAMPLES_PER_MINUTE, 0, N_CPUS, 0 }));

	struct importer importer = { .target = window };
	unsigned each = SAMPLES_PER_MINUTE * (100 - AGENT_PERCENT) / 100 / N_PROCESSES;
	for (unsigned i = 0; i < N_PROCESSES; i++)
		add_process(window, &importer, &programs[host % N_SERVICES], 1000 + host + i, each);
	importer_forget(&importer);
	add_process(window, &importer, &programs[N_SERVICES], 500,
		    SAMPLES_PER_MINUTE - each * N_PROCESSES);
	importer_release(&importer);

	char name[32], labels[32];
	snprintf(name, sizeof(name), "host-%04u", host);
	snprintf(labels, sizeof(labels), "region=r%u\n", host % 3);
	upload_add(upload, window, &(struct host_identity){ name, labels }, NS_PER_MINUTE,
		   start_ns);
	return window->samples.n;
}

static size_t packed_size(const struct buffer *rows)
{
	CLEANUP(free) void *packed = NULL;
	size_t size = 0;
	if (rows->bytes.n)
		must(gzip_compress(rows->bytes.items, rows->bytes.n, &packed, &size));
	return size;
}

static void measure_one_day(void)
{
	CLEANUP(upload_release) struct upload upload = { 0 };
	size_t bytes = 0, function_bytes = 0, n_sums = 0;
	for (unsigned minute = 0; minute < MINUTES_PER_DAY; minute++) {
		n_sums += add_window(&upload, 0, NS_PER_DAY + minute * NS_PER_MINUTE);
		if (minute % MEASURED_EVERY == MEASURED_EVERY / 2) {
			CLEANUP(buffer_release) struct buffer functions = { 0 };
			put_function_rows(&functions, &upload.functions);
			function_bytes += packed_size(&functions);
			bytes += packed_size(&upload.frames) + packed_size(&upload.stacks) +
				 packed_size(&upload.samples) + packed_size(&upload.windows);
		}
		upload.frames.bytes.n = upload.stacks.bytes.n = 0;
		upload.samples.bytes.n = upload.windows.bytes.n = 0;
		function_rows_release(&upload.functions);
	}
	printf("a host's minute: %d samples in %zu sums\n", SAMPLES_PER_MINUTE,
	       n_sums / MINUTES_PER_DAY);
	printf("sent per host per day: %.0f MB, of which function sums are %.0f MB\n",
	       (double)(bytes + function_bytes) * MEASURED_EVERY / 1e6,
	       (double)function_bytes * MEASURED_EVERY / 1e6);
}

static int fill(const char *url, unsigned n_hosts, struct time_range range, unsigned half,
		struct error *error)
{
	CLEANUP(http_free) struct http *http = NULL;
	/* One for all the hosts of a service, so that few stacks are sent again. */
	static struct upload uploads[N_SERVICES];
	int err = http_new(&(struct http_options){ .url = url, .timeout_ns = NS_PER_HOUR }, &http,
			   error);
	srand48(2 + half);
	for (int64_t at_ns = range.start_ns; err == 0 && at_ns < range.end_ns;
	     at_ns += NS_PER_MINUTE)
		for (unsigned service = half; service < N_SERVICES; service += 2)
			for (unsigned host = service; err == 0 && host < n_hosts;
			     host += N_SERVICES) {
				add_window(&uploads[service], host, at_ns);
				if (at_ns + NS_PER_MINUTE >= range.end_ns ||
				    host + N_SERVICES >= n_hosts)
					err = upload_send(&uploads[service], http, error);
			}
	return err;
}

int main(int argc, char **argv)
{
	if (argc != 1 && argc != 6)
		errx(EXIT_FAILURE, "usage: fleet [URL HOSTS MINUTES END-EPOCH HALF]");
	setlocale(LC_CTYPE, "C.UTF-8");

	srand48(1);
	double sum = 0;
	for (unsigned rank = 0; rank < N_STACKS; rank++)
		zipf_sums[rank] = (float)(sum += pow(rank + 1, -ZIPF_EXPONENT));
	for (unsigned i = 0; i < ARRAY_SIZE(programs); i++)
		make_program(&programs[i], i);
	if (argc == 1) {
		measure_one_day();
		return EXIT_SUCCESS;
	}

	struct error error;
	struct time_range range = { .end_ns = strtoll(argv[4], NULL, 10) * NS_PER_S };
	range.start_ns = range.end_ns - strtoll(argv[3], NULL, 10) * NS_PER_MINUTE;
	if (fill(argv[1], strtoul(argv[2], NULL, 10), range, *argv[5] == '1', &error) < 0)
		errx(EXIT_FAILURE, "%s", error.message);
	return EXIT_SUCCESS;
}
