/*
 * Fills ClickHouse with the windows of a made-up fleet, as profd-push would, and prints what one
 * host sends in a day. usage: fleet URL HOSTS MINUTES END-EPOCH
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

static size_t take_packed_size(struct buffer *rows)
{
	CLEANUP(free) void *packed = NULL;
	size_t size = 0;
	if (rows->bytes.n)
		must(gzip_compress(rows->bytes.items, rows->bytes.n, &packed, &size));
	rows->bytes.n = 0;
	return size;
}

static void measure_one_day(void)
{
	CLEANUP(upload_release) struct upload upload = { 0 };
	size_t bytes = 0, n_sums = 0;
	for (unsigned minute = 0; minute < MINUTES_PER_DAY; minute++) {
		n_sums += add_window(&upload, 0, NS_PER_DAY + minute * NS_PER_MINUTE);
		bytes += take_packed_size(&upload.frames) + take_packed_size(&upload.stacks) +
			 take_packed_size(&upload.samples) + take_packed_size(&upload.windows);
	}
	printf("a host's minute: %d samples in %zu sums\n", SAMPLES_PER_MINUTE,
	       n_sums / MINUTES_PER_DAY);
	printf("sent per host per day: %.1f MB\n", (double)bytes / 1e6);
}

int main(int argc, char **argv)
{
	if (argc != 5)
		errx(EXIT_FAILURE, "usage: fleet URL HOSTS MINUTES END-EPOCH");
	setlocale(LC_CTYPE, "C.UTF-8");
	unsigned n_hosts = strtoul(argv[2], NULL, 10);
	int64_t end_ns = strtoll(argv[4], NULL, 10) * NS_PER_S;
	int64_t start_ns = end_ns - strtoll(argv[3], NULL, 10) * NS_PER_MINUTE;

	srand48(1);
	double sum = 0;
	for (unsigned rank = 0; rank < N_STACKS; rank++)
		zipf_sums[rank] = (float)(sum += pow(rank + 1, -ZIPF_EXPONENT));
	for (unsigned i = 0; i < ARRAY_SIZE(programs); i++)
		make_program(&programs[i], i);
	measure_one_day();

	struct error error;
	CLEANUP(http_free) struct http *http = NULL;
	/* One for all the hosts of a service, so that filling is quick. */
	static struct upload uploads[N_SERVICES];
	int err = http_new(&(struct http_options){ .url = argv[1], .timeout_ns = NS_PER_HOUR },
			   &http, &error);
	for (; err == 0 && start_ns < end_ns; start_ns += NS_PER_MINUTE) {
		for (unsigned host = 0; host < n_hosts; host++)
			add_window(&uploads[host % N_SERVICES], host, start_ns);
		for (unsigned i = 0; err == 0 && i < N_SERVICES; i++)
			err = upload_send(&uploads[i], http, &error);
	}
	if (err < 0)
		errx(EXIT_FAILURE, "%s", error.message);
	return EXIT_SUCCESS;
}
