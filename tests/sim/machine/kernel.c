#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "sim.h"

#define PLACE_BYTES 0x100000ULL
#define CODE_ADDRESS 0x7e0000000000ULL
#define STACK_ADDRESS 0x7ffe00000000ULL
#define KERNEL_ADDRESS 0xffffffff81000000ULL
#define KERNEL_CODE_ADDRESS 0xffffffffc0000000ULL

/* As library.S has them. */
enum {
	TEXT_OFFSET = 0x1000,
	TEXT_BYTES = 0x1000,
	FUNCTION_BYTES = 64,
	CALL_OFFSET = 1,
	RETURN_OFFSET = 3,
};

static const char *const paths[N_LIBRARIES] = {
	"/lib0", "/lib1", "/lib2", "/lib3", "/lib4", "/lib5", [JVM_LIBRARY] = "/lib6/libjvm.so"
};

static void add_record(struct sim *sim, int kind, const void *bytes, size_t size)
{
	if (!sim->pipeline)
		return;
	struct sim_record record = { kind, memcpy(malloc(size), bytes, size), size };
	assert_int_equal(ARRAY_PUSH(&sim->records, record), 0);
}

static void tell(struct sim *sim, struct side_event event)
{
	event.time_ns = sim->now_ns += NS_PER_US;
	if (!sim->is_losing_events)
		add_record(sim, RECORD_EVENT, &event, sizeof(event));
}

void sim_lose_events(struct sim *sim)
{
	sim_log(sim, "the side band is full");
	tell(sim, (struct side_event){ .kind = SIDE_LOSS });
	sim->is_losing_events = true;
}

void sim_fork(struct sim *sim, uint32_t parent, uint32_t pid)
{
	sim_log(sim, "%u forks %u", parent, pid);
	struct sim_process *child = sim_process(sim, pid);
	int perf_map_fd = child->perf_map_fd;
	*child = parent ? *sim_process(sim, parent) : (struct sim_process){ .is_alive = true };
	child->perf_map_fd = perf_map_fd;
	child->program = ++sim->n_programs;
	child->start_ns = sim->now_ns + 1;
	/* It compiles afresh, since the names of what it inherits are in its parent's map. */
	child->has_compiled = false;
	memset(child->codes, 0, sizeof(child->codes));
	tell(sim, (struct side_event){ .kind = SIDE_FORK, .pid = pid, .parent_pid = parent });
}

void sim_exec(struct sim *sim, uint32_t pid, int library)
{
	sim_log(sim, "%u executes", pid);
	sim->n_programs++;
	struct sim_process *process = sim_process(sim, pid);
	*process = (struct sim_process){ .is_alive = true,
					 .program = sim->n_programs,
					 .start_ns = process->start_ns,
					 .entry_sp = STACK_ADDRESS + sim->n_programs * PLACE_BYTES,
					 .exec_count = process->exec_count + 1,
					 .perf_map_fd = process->perf_map_fd };
	for (size_t place = 0; place < N_PLACES; place++)
		process->places[place].library = NO_LIBRARY;
	tell(sim, (struct side_event){ .kind = SIDE_EXEC, .pid = pid });
	sim_map(sim, pid, 0, library);
}

/*
 * Every process uses the same few addresses, which is the worst case. Only a library whose event is
 * lost gets a new one: /proc cannot tell when it came, so the pipeline has to count on that.
 */
void sim_map(struct sim *sim, uint32_t pid, size_t place, int library)
{
	size_t number = sim->is_losing_events && place ? N_PLACES + sim->n_addresses++ : place;
	uint64_t address = (1 + number) * PLACE_BYTES;
	sim_log(sim, "%u maps lib%d at %lx", pid, library, address);
	sim_process(sim, pid)->places[place].library = library;
	sim_process(sim, pid)->places[place].address = address;
	tell(sim, (struct side_event){ .kind = SIDE_MAP,
				       .pid = pid,
				       .mapping = { address,
						    address + TEXT_BYTES,
						    TEXT_OFFSET,
						    { makedev(8, 1), 1 + library, 0 },
						    .path = (char *)paths[library] } });
}

void sim_exit(struct sim *sim, uint32_t pid)
{
	sim_log(sim, "%u exits", pid);
	sim_process(sim, pid)->is_alive = false;
	tell(sim, (struct side_event){ .kind = SIDE_EXIT, .pid = pid });
}

void sim_write_maps(struct sim *sim, uint32_t pid, FILE *out)
{
	const struct sim_process *process = sim_process(sim, pid);
	for (uint64_t address = PLACE_BYTES; address <= (N_PLACES + sim->n_addresses) * PLACE_BYTES;
	     address += PLACE_BYTES)
		for (size_t place = 0; place < N_PLACES; place++) {
			int library = process->places[place].library;
			if (library != NO_LIBRARY && process->places[place].address == address)
				fprintf(out, "%lx-%lx r-xp %08x 08:01 %d %s\n", address,
					address + TEXT_BYTES, TEXT_OFFSET, 1 + library,
					paths[library]);
		}
	if (process->has_compiled)
		fprintf(out, "%llx-%llx rwxp 00000000 00:00 0 \n", CODE_ADDRESS,
			CODE_ADDRESS + TEXT_BYTES);
	fprintf(out, "%lx-%lx rw-p 00000000 00:00 0 [stack]\n", process->entry_sp - TEXT_BYTES,
		process->entry_sp + TEXT_BYTES);
}

static void write_name(struct sim *sim, struct sim_process *process, size_t place)
{
	int64_t wall_ns = sim_wall_ns(sim);
	struct timespec time = { wall_ns / NS_PER_S, wall_ns % NS_PER_S };
	dprintf(process->perf_map_fd, "%llx %x code%u\n", CODE_ADDRESS + place * FUNCTION_BYTES,
		FUNCTION_BYTES, process->codes[place]);
	assert_int_equal(futimens(process->perf_map_fd, (struct timespec[2]){ time, time }), 0);
}

static void begin_perf_map(struct sim_process *process)
{
	close_cleanup(&process->perf_map_fd);
	process->perf_map_fd = memfd_create("perf-map", MFD_CLOEXEC);
}

void sim_write_names(struct sim *sim, uint32_t pid)
{
	struct sim_process *process = sim_process(sim, pid);
	sim->now_ns += NS_PER_US;
	begin_perf_map(process);
	for (size_t place = 0; place < N_CODE_PLACES; place++)
		if (process->codes[place])
			write_name(sim, process, place);
}

void sim_compile(struct sim *sim, uint32_t pid, size_t place)
{
	struct sim_process *process = sim_process(sim, pid);
	if (!process->has_compiled) {
		tell(sim, (struct side_event){ .kind = SIDE_MAP,
					       .pid = pid,
					       .mapping = { CODE_ADDRESS, CODE_ADDRESS + TEXT_BYTES,
							    .path = "//anon" } });
		if (!sim->withholds_names)
			begin_perf_map(process);
	}
	sim->now_ns += NS_PER_US;
	process->has_compiled = true;
	process->codes[place] = ++sim->n_codes;
	sim_log(sim, "%u compiles code%u at %zu", pid, sim->n_codes, place);
	if (!sim->withholds_names)
		write_name(sim, process, place);
}

void sim_load_kernel_code(struct sim *sim, size_t place)
{
	char name[32];
	sim->kernel_codes[place] = ++sim->n_codes;
	snprintf(name, sizeof(name), "bpf_code%u", sim->n_codes);
	sim_log(sim, "the kernel loads %s at %zu", name, place);
	uint64_t address = KERNEL_CODE_ADDRESS + place * PLACE_BYTES;
	struct {
		struct side_event event;
		char name[32];
	} record = { .event = { SIDE_KERNEL_CODE, sim->now_ns += NS_PER_US,
				.mapping = { address, .end = address + FUNCTION_BYTES } } };
	memcpy(record.name, name, sizeof(name));
	if (!sim->is_losing_events)
		add_record(sim, RECORD_EVENT, &record, sizeof(record));
}

void sim_write_kallsyms(const struct sim *sim, FILE *out)
{
	fprintf(out, "%llx T _stext\n%llx T kernel_work\n%llx T _etext\n", KERNEL_ADDRESS,
		KERNEL_ADDRESS + FUNCTION_BYTES, KERNEL_ADDRESS + PLACE_BYTES);
	for (size_t place = 0; place < N_KERNEL_PLACES; place++)
		if (sim->kernel_codes[place])
			fprintf(out, "%llx t bpf_code%u\t[bpf]\n",
				KERNEL_CODE_ADDRESS + place * PLACE_BYTES,
				sim->kernel_codes[place]);
}

PRINTF(3) static void add_true_frame(struct truth *truth, int library, const char *format, ...)
{
	struct true_frame *frame = &truth->frames[truth->depth++];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(frame->name, sizeof(frame->name), format, arguments);
	va_end(arguments);
	frame->library = library;
}

/* Returns the end of the sections. */
static void *write_kernel_frame(struct sim *sim, struct truth *truth, size_t place,
				struct sample_record *record)
{
	struct section_head *head = (void *)(record + 1);
	uint64_t *frame = (void *)(head + 1);
	*head = (struct section_head){ SECTION_KERNEL_FRAMES, sizeof(*frame) };
	record->sections_size = sizeof(*head) + sizeof(*frame);
	record->registers[SAVED_SYSCALL] = UINT64_MAX;
	if (place < N_KERNEL_PLACES) {
		*frame = KERNEL_CODE_ADDRESS + place * PLACE_BYTES + 1;
		add_true_frame(truth, NO_LIBRARY, "bpf_code%u", sim->kernel_codes[place]);
	} else {
		*frame = KERNEL_ADDRESS + FUNCTION_BYTES + 1;
		add_true_frame(truth, NO_LIBRARY, "kernel_work");
	}
	return frame + 1;
}

/* Each frame is a saved frame pointer and a return address. Returns the size of them all. */
static size_t write_user_frames(struct sim *sim, struct truth *truth, const struct sim_stack *stack,
				struct sample_record *record, uint64_t *words)
{
	const struct sim_process *process = sim_process(sim, truth->pid);
	size_t n_words = 0;
	record->registers[SAVED_SP] = record->registers[SAVED_BP] = STACK_ADDRESS;
	if (stack->is_in_code) {
		record->registers[SAVED_IP] = CODE_ADDRESS + stack->code_place * FUNCTION_BYTES + 8;
		memset(record->code, 0x90, sizeof(record->code));
		add_true_frame(truth, NO_LIBRARY, "code%u", process->codes[stack->code_place]);
	}
	for (size_t i = stack->n_calls + 1; i-- > 0;) {
		size_t place = i ? stack->places[i - 1] : 0,
		       function = i ? 1 + sim_random(sim, N_FUNCTIONS - 1) : 0;
		int library = process->places[place].library;
		uint64_t address = process->places[place].address + function * FUNCTION_BYTES;
		add_true_frame(truth, library, "lib%d_f%zu", library, function);
		if (!record->registers[SAVED_IP]) {
			record->registers[SAVED_IP] = address + CALL_OFFSET;
			continue;
		}
		words[n_words + 1] = address + RETURN_OFFSET;
		n_words += 2;
	}
	return (n_words + 2) * sizeof(*words);
}

static struct sample_cause cause_of(const struct truth *truth, size_t index)
{
	struct sample_cause cause = { .event = truth->event, .stride = 1, .weight = 1 };
	if (truth->event == WAIT) {
		cause.wait.start_ns = truth->time_ns;
		cause.wait.thread = index;
	} else if (truth->event == ALLOCATION) {
		cause.allocation.size = ALLOCATION_BYTES;
		cause.allocation.slot = index;
	}
	return cause;
}

size_t sim_sample(struct sim *sim, uint32_t pid, enum sim_event event, struct sim_stack stack)
{
	const struct sim_process *process = sim_process(sim, pid);
	size_t index = sim->truths.n;
	struct truth truth = { event, sim->now_ns += NS_PER_US, .pid = pid,
			       .program = process->program };
	CLEANUP(free)
	struct sample_record *record = calloc(1, sizeof(*record) + KIB + sim->padding_bytes);
	*record = (struct sample_record){ .time_ns = truth.time_ns,
					  .cause = cause_of(&truth, index),
					  .flags = SAMPLE_HAS_USER,
					  .process_start_ns = process->start_ns,
					  .exec_count = process->exec_count,
					  .entry_sp = process->entry_sp,
					  .own_pid = pid,
					  .task = { .pid = pid, .tid = index } };
	snprintf(record->task.comm, sizeof(record->task.comm), "program%u", process->program);
	uint64_t *words = stack.is_in_kernel
				  ? write_kernel_frame(sim, &truth, stack.kernel_place, record)
				  : record + 1;
	size_t size = write_user_frames(sim, &truth, &stack, record, words);
	for (size_t i = 0; sim->is_padding_random && i < sim->padding_bytes / 8; i++)
		words[size / 8 + i] = hash_u64(index << 32 | i) | 1ULL << 62;
	record->stacks[STACK_INNER] = (struct stack_extent){ .address = STACK_ADDRESS,
							     .size = size + sim->padding_bytes };
	sim_log(sim, "%u has sample %zu of event %d in %s", pid, index, event,
		truth.frames[0].name);
	assert_int_equal(ARRAY_PUSH(&sim->truths, truth), 0);
	add_record(sim, RECORD_SAMPLE, record,
		   sizeof(*record) + record->sections_size + sample_stack_bytes(record));
	return index;
}

void sim_end(struct sim *sim, size_t sample)
{
	struct truth *truth = &sim->truths.items[sample];
	truth->end_ns = sim->now_ns += NS_PER_US;
	sim_log(sim, "sample %zu ends", sample);
	struct note_record note = { truth->end_ns, NOTE_RELEASE, truth->pid, .slot = sample };
	if (truth->event == WAIT)
		note = (struct note_record){ truth->end_ns, NOTE_WAIT_END, sample,
					     .start_ns = truth->time_ns };
	add_record(sim, RECORD_NOTE, &note, sizeof(note));
}
