#include "pressure/counts.h"

#include <fcntl.h>

enum {
	TEXT_SIZE = 8 * KIB /* memory.stat, the longest, has under 2 */
};

static bool join(char path[PATH_MAX], const char *directory, const char *name)
{
	return snprintf(path, PATH_MAX, "%s/%s", directory, name) < PATH_MAX;
}

FILE *open_within(const char *directory, const char *name)
{
	char path[PATH_MAX];
	return join(path, directory, name) ? fopen(path, "re") : NULL;
}

/* "" if it fails. The kernel makes each of these files whole, for the first read. */
static const char *read_text(const char *directory, const char *name, char text[TEXT_SIZE])
{
	char path[PATH_MAX];
	CLEANUP(close) int fd = join(path, directory, name) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	ssize_t n = fd < 0 ? 0 : read(fd, text, TEXT_SIZE - 1);
	text[MAX(n, 0)] = '\0';
	return text;
}

/* The number at the start of @text, or -1. */
static int64_t number_at(const char *text)
{
	text += strspn(text, " ");
	return *text >= '0' && *text <= '9' ? strtoll(text, NULL, 10) : -1;
}

/* The number on the line that starts with @key and a space, or -1. */
static int64_t number_of(const char *text, const char *key)
{
	size_t length = strlen(key);
	for (const char *line = text; (line = strstr(line, key)); line += length)
		if ((line == text || line[-1] == '\n') && line[length] == ' ')
			return number_at(line + length);
	return -1;
}

/* What is left of @all without @part, or -1 if either is unknown. */
static int64_t less(int64_t all, int64_t part)
{
	return all < 0 || part < 0 ? -1 : MAX(all - part, 0);
}

enum reach {
	OWN,
	INCLUSIVE,
};

static void set(struct counts *counts, enum measure_id id, int64_t number, int64_t scale,
		enum reach reach)
{
	if (number < 0 || number > INT64_MAX / scale)
		return;
	counts->values[id] = number * scale;
	counts->known |= 1U << id;
	counts->inclusive |= (reach == INCLUSIVE ? 1U : 0) << id;
}

void counts_read_cpu(const char *directory, struct counts *counts)
{
	char text[TEXT_SIZE];
	read_text(directory, "cpu.stat", text);
	set(counts, MEASURE_CPU_USED, number_of(text, "usage_usec"), NS_PER_US, INCLUSIVE);
	set(counts, MEASURE_THROTTLED, number_of(text, "throttled_usec"), NS_PER_US, OWN);
}

/* The first line is "some avg10=0.00 avg60=0.00 avg300=0.00 total=MICROSECONDS". */
static void read_stall(const char *directory, const char *name, enum measure_id id,
		       struct counts *counts)
{
	char text[TEXT_SIZE];
	const char *total = strstr(read_text(directory, name, text), "total=");
	if (total && strncmp(text, "some ", strlen("some ")) == 0)
		set(counts, id, number_at(total + strlen("total=")), NS_PER_US, INCLUSIVE);
}

void counts_read_stalls(const char *directory, struct counts *counts)
{
	read_stall(directory, "cpu.pressure", MEASURE_CPU_STALL, counts);
	read_stall(directory, "memory.pressure", MEASURE_MEMORY_STALL, counts);
	read_stall(directory, "io.pressure", MEASURE_IO_STALL, counts);
}

void counts_read_memory(const char *directory, struct counts *counts)
{
	char text[TEXT_SIZE];
	int64_t charged = number_at(read_text(directory, "memory.current", text));
	if (charged < 0)
		return;
	int64_t inactive = number_of(read_text(directory, "memory.stat", text), "inactive_file");
	set(counts, MEASURE_MEMORY, less(charged, inactive), 1, INCLUSIVE);
	read_text(directory, "memory.events", text);
	set(counts, MEASURE_OOM_KILLS, number_of(text, "oom_kill"), 1, INCLUSIVE);
}

/* Not usage_in_bytes: it takes in the v1 cgroups below, which may be other units'. */
void counts_read_v1(const char *directory, enum hierarchy hierarchy, struct counts *counts)
{
	char text[TEXT_SIZE];
	if (hierarchy == HIERARCHY_CPU_V1) {
		read_text(directory, "cpu.stat", text);
		set(counts, MEASURE_THROTTLED, number_of(text, "throttled_time"), 1, OWN);
		return;
	}
	read_text(directory, "memory.stat", text);
	int64_t anonymous = number_of(text, "rss");
	int64_t cached = less(number_of(text, "cache"), number_of(text, "inactive_file"));
	if (anonymous >= 0 && cached >= 0 && anonymous <= INT64_MAX - cached)
		set(counts, MEASURE_MEMORY, anonymous + cached, 1, OWN);
	read_text(directory, "memory.oom_control", text);
	set(counts, MEASURE_OOM_KILLS, number_of(text, "oom_kill"), 1, OWN);
}

void counts_read_machine(const char *proc, struct counts *counts)
{
	char text[TEXT_SIZE];
	read_text(proc, "meminfo", text);
	int64_t used = less(number_of(text, "MemTotal:"), number_of(text, "MemFree:"));
	set(counts, MEASURE_MEMORY, less(used, number_of(text, "Inactive(file):")), KIB, INCLUSIVE);

	/* This one comes a page at a time. */
	CLEANUP(fclose) FILE *file = open_within(proc, "vmstat");
	while (file && fgets(text, sizeof(text), file))
		set(counts, MEASURE_OOM_KILLS, number_of(text, "oom_kill"), 1, INCLUSIVE);
}

uint32_t controller_measures(enum hierarchy hierarchy)
{
	return hierarchy == HIERARCHY_CPU_V1 ? 1U << MEASURE_THROTTLED
					     : 1U << MEASURE_MEMORY | 1U << MEASURE_OOM_KILLS;
}

bool has_controller(const char *directory, enum hierarchy hierarchy)
{
	char text[TEXT_SIZE];
	return lists_controller(read_text(directory, "cgroup.controllers", text), hierarchy);
}
