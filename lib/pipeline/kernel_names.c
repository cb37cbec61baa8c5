#include "pipeline/kernel_names.h"

#include "symbol/kernel.h"

/* Reading kallsyms takes a tenth of a second, so unknown code that stays unknown is asked about
 * less and less. */
#define FIRST_PAUSE_NS (1 * NS_PER_S)
#define LONGEST_PAUSE_NS (10 * NS_PER_MINUTE)
#define MODULES_CHECK_NS (10 * NS_PER_S)

enum {
	N_CACHED_FRAMES = 8192,
	N_ARRIVALS = 256,
};

struct cached_frame {
	uint64_t address;
	uint64_t frame; /* a memo */
};

struct kernel_names {
	struct job job;
	struct host *host;
	struct wait_list waiting;
	struct kernel_symbols *symbols;
	int error;
	int64_t read_ns, pause_ns, checked_ns;
	bool has_read;
	bool is_reading;
	bool is_only_checking; /* it reads kallsyms only if the modules have changed */

	bool is_doubted; /* the news of some code may have been lost */
	int64_t lost_until_ns;
	bool ends_doubt; /* the reading in progress, unless more code comes meanwhile */

	/* The latest code to come, which a pending sample may be older than. */
	struct arrival {
		uint64_t start, end;
		int64_t time_ns;
	} arrivals[N_ARRIVALS];
	size_t n_arrivals;

	/* The job's own, while it runs. */
	uint64_t modules_hash;
	struct kernel_symbols *fresh;
	int fresh_error;

	struct cached_frame cache[N_CACHED_FRAMES];
};

/* Of each module's name and address. The counts between them change all the time. */
static uint64_t hash_modules(struct host *host)
{
	CLEANUP(fclose)
	FILE *modules = host_open_stream(host, &(struct request){ .kind = REQUEST_MODULES });
	CLEANUP(free) char *line = NULL;
	uint64_t hash = 0;
	for (size_t size = 0; modules && getline(&line, &size, modules) > 0;) {
		const char *address = strstr(line, " 0x") ?: "";
		hash = hash_u64(hash ^ hash_record(line, strcspn(line, " "))) ^
		       hash_record(address, strlen(address));
	}
	return hash;
}

static void run_reading(struct job *job)
{
	struct kernel_names *names = (struct kernel_names *)job;
	uint64_t old_hash = names->modules_hash;
	names->modules_hash = hash_modules(names->host);
	if (names->is_only_checking && !names->ends_doubt && names->modules_hash == old_hash)
		return;
	CLEANUP(close)
	int fd = names->host->open(names->host, &(struct request){ .kind = REQUEST_KALLSYMS });
	names->fresh_error = fd < 0 ? fd : kernel_symbols_load(fd, &names->fresh);
}

static void finish_reading(struct job *job)
{
	struct kernel_names *names = (struct kernel_names *)job;
	names->is_doubted |= names->ends_doubt && !names->fresh;
	if (names->fresh) {
		if (!names->ends_doubt || names->is_doubted)
			kernel_symbols_inherit(names->fresh, names->symbols);
		kernel_symbols_free(names->symbols);
		names->has_read = true;
		names->symbols = TAKE(names->fresh);
		memset(names->cache, 0, sizeof(names->cache));
	}
	names->error = names->has_read ? 0 : names->fresh_error;
	names->is_reading = names->ends_doubt = false;
	wait_list_wake(&names->waiting);
}

static void start_reading(struct kernel_names *names, bool is_only_checking, int64_t now_ns)
{
	if (!is_only_checking) {
		bool was_in_vain = now_ns - names->read_ns < 2 * names->pause_ns;
		names->pause_ns =
			was_in_vain ? MIN(2 * names->pause_ns, LONGEST_PAUSE_NS) : FIRST_PAUSE_NS;
		names->read_ns = now_ns;
	}
	names->checked_ns = now_ns;
	names->is_reading = true;
	names->is_only_checking = is_only_checking;
	names->ends_doubt = names->is_doubted;
	names->is_doubted = false;
	names->host->submit(names->host, JOB_READS_FILE, &names->job);
}

struct kernel_names *kernel_names_new(struct host *host)
{
	struct kernel_names *names = calloc(1, sizeof(*names));
	if (!names || !(names->symbols = kernel_symbols_new())) {
		free(names);
		return NULL;
	}
	names->job =
		(struct job){ .run = run_reading, .finish = finish_reading, .lane = UINT64_MAX };
	names->host = host;
	start_reading(names, false, host->now_ns(host, CLOCK_BOOTTIME));
	/* Code that is loaded right after our start need not wait for its name. */
	names->pause_ns = 0;
	return names;
}

struct wait_list *kernel_names_awaited(struct kernel_names *names, struct kernel_stack stack,
				       int64_t now_ns)
{
	const __u64 *frames = stack.frames;
	for (size_t i = 0; i < stack.n; i++) {
		if (kernel_symbols_in_core(names->symbols, frames[i]))
			continue;
		if (names->is_reading)
			return &names->waiting;
		struct kernel_symbol symbol;
		bool is_known = kernel_symbols_find(names->symbols, frames[i] - !!i, &symbol);
		if (is_known ? now_ns - names->checked_ns >= MODULES_CHECK_NS
			     : now_ns - names->read_ns >= names->pause_ns) {
			start_reading(names, is_known, now_ns);
			return &names->waiting;
		}
	}
	return NULL;
}

/* With @is_unsure, only the kernel proper and modules get a name, since no event tells of those. */
static int add_frame(const struct kernel_names *names, struct profile *profile, uint64_t address,
		     bool is_unsure)
{
	struct kernel_symbol symbol;
	bool is_named = kernel_symbols_find(names->symbols, address, &symbol);
	char module[128] = "[kernel]";
	if (is_named && symbol.module[0])
		snprintf(module, sizeof(module), "[%s]", symbol.module);
	is_named = is_named && !(is_unsure && (!symbol.module[0] || strcmp(module, "[bpf]") == 0));
	int name = profile_add_string(profile, is_named ? symbol.name : module);
	int file = profile_add_file(profile, module, "");
	if (name < 0 || file < 0)
		return -ENOMEM;
	struct profile_frame frame = { .name = name,
				       .file = file,
				       .kind = FRAME_KERNEL,
				       .flags = is_named ? 0 : FRAME_UNNAMED };
	return profile_add_frame(profile, &frame);
}

static bool may_have_changed(const struct kernel_names *names, uint64_t address, int64_t time_ns)
{
	if (names->is_doubted || names->ends_doubt || time_ns < names->lost_until_ns)
		return true;
	for (size_t n = 1; n <= MIN(names->n_arrivals, N_ARRIVALS); n++) {
		const struct arrival *arrival =
			&names->arrivals[(names->n_arrivals - n) % N_ARRIVALS];
		if (arrival->time_ns <= time_ns)
			return false;
		if (address >= arrival->start && address < arrival->end)
			return true;
	}
	return names->n_arrivals > N_ARRIVALS;
}

int kernel_names_frame(struct kernel_names *names, struct live_table *live, uint64_t address,
		       int64_t time_ns)
{
	if (UNLIKELY(may_have_changed(names, address, time_ns)) &&
	    !kernel_symbols_in_core(names->symbols, address))
		return add_frame(names, live->profile, address, true);
	struct cached_frame *cached = &names->cache[hash_u64(address) % N_CACHED_FRAMES];
	int frame = live_recall(live, 0, cached->frame);
	if (cached->address == address && frame >= 0)
		return frame;
	frame = add_frame(names, live->profile, address, false);
	if (frame >= 0)
		*cached = (struct cached_frame){ address, live_memo(live, 0, frame) };
	return frame;
}

void kernel_names_apply(struct kernel_names *names, const struct side_event *event)
{
	uint64_t start = event->mapping.start, size = event->mapping.end - start;
	if (event->kind == SIDE_LOSS) {
		names->is_doubted = true;
		names->lost_until_ns = MAX(names->lost_until_ns, event->time_ns);
		return;
	}
	if (event->kind == SIDE_KERNEL_CODE) {
		kernel_symbols_add(names->symbols, start, size, event->mapping.path);
		names->is_doubted |= names->ends_doubt;
		names->arrivals[names->n_arrivals++ % N_ARRIVALS] =
			(struct arrival){ start, start + size, event->time_ns };
	} else {
		kernel_symbols_remove(names->symbols, start);
	}
	for (size_t i = 0; i < N_CACHED_FRAMES; i++)
		if (names->cache[i].address - start < size)
			names->cache[i].frame = 0;
}

int kernel_names_error(const struct kernel_names *names)
{
	return names->error;
}
