#include "managed/go/goroutine.h"

#include <string.h>

/* The words of the runtime's g, from Go 1.15 to 1.26. */
enum {
	G_STACK_LOW,
	G_STACK_HIGH,
	G_SP = 7,
	G_PC,
	G_SELF,
	/* Go 1.25 moved these down by one, over a word that is 0 or 1. The next is 0 in a parked g.
	 */
	G_LINK = 11,
	G_FRAME_POINTER,
	FIRST_TAIL_WORD = 16,
	LAST_TAIL_WORD = 17, /* in Go 1.23 and 1.24 */

	TAIL_FIRST_SP = 0,
	TAIL_STATUS = 2,
	TAIL_ID,
	TAIL_WAITS_SINCE = 5,
	N_G_WORDS = LAST_TAIL_WORD + TAIL_WAITS_SINCE + 1,
};

enum {
	STATUS_RUNNABLE = 1,
	STATUS_RUNNING = 2,
	STATUS_WAITING = 4,
	STATUS_PREEMPTED = 9,
	STATUS_LEAKED = 10,
	LAST_STATUS = 11,
	STATUS_SCANNED = 0x1000, /* a flag, while the collector has the stack */

	WORD_BYTES = sizeof(uint64_t),
	MAX_FIRST_FRAME_BYTES = 64, /* of a function with no arguments */
	N_TRIES = 2,
};

static bool read_g(const struct go_program *program, uint64_t address, uint64_t g[N_G_WORDS])
{
	return memory_read_through(program->memory, address, g, N_G_WORDS * sizeof(*g)) &&
	       g[G_SELF] == address && g[G_STACK_LOW] < g[G_STACK_HIGH];
}

static uint32_t status_of(const uint64_t *tail)
{
	return (uint32_t)tail[TAIL_STATUS] & ~STATUS_SCANNED;
}

bool goroutine_find_layout(struct go_program *program, uint64_t address)
{
	uint64_t g[N_G_WORDS];
	if (!read_g(program, address, g))
		return false;
	for (size_t i = LAST_TAIL_WORD; i >= FIRST_TAIL_WORD; i--)
		if (g[G_STACK_HIGH] - g[i + TAIL_FIRST_SP] <= MAX_FIRST_FRAME_BYTES &&
		    status_of(g + i) <= LAST_STATUS && g[i + TAIL_ID]) {
			program->tail_word = i;
			return true;
		}
	return false;
}

static bool add_word(const struct go_program *program, size_t index, struct parked_goroutine *ret)
{
	uint64_t address = program->stack[index] - program->text_start;
	if (address >= program->text_size || ret->stack.n_words == MAX_PARKED_WORDS)
		return false;
	ret->words[ret->stack.n_words++] = (struct parked_word){ index * WORD_BYTES, address };
	return true;
}

/*
 * A function that was stopped with no frame has its return address at the stack pointer. If that
 * was in a register, it was saved right below the caller's frame.
 */
static void follow_frames(const struct go_program *program, uint64_t sp, uint64_t frame_pointer,
			  size_t n_words, struct parked_goroutine *ret)
{
	for (size_t bottom = 0; bottom < n_words;) {
		size_t link = (frame_pointer - sp) / WORD_BYTES;
		if (!ARCH_HAS_LINK_REGISTER || !bottom)
			add_word(program, bottom, ret);
		if (frame_pointer % WORD_BYTES || link < bottom || link >= n_words - 1)
			return;
		if (ARCH_HAS_LINK_REGISTER && link > bottom + 1)
			add_word(program, link - 1, ret);
		if (!add_word(program, link + 1, ret))
			return;
		frame_pointer = program->stack[link];
		bottom = link + 2;
	}
}

static bool is_parked(const struct go_program *program, const uint64_t *g)
{
	uint32_t status = status_of(g + program->tail_word);
	return (status == STATUS_RUNNABLE || status == STATUS_WAITING ||
		status == STATUS_PREEMPTED || status == STATUS_LEAKED) &&
	       g[G_SP] >= g[G_STACK_LOW] && g[G_SP] < g[G_STACK_HIGH] && !(g[G_SP] % WORD_BYTES) &&
	       g[G_PC] - program->text_start < program->text_size;
}

static enum parked_state state_of(const uint64_t *tail, int64_t long_ago_ns)
{
	/* The first collection during a wait notes the time. */
	int64_t since_ns = (int64_t)tail[TAIL_WAITS_SINCE];
	if (status_of(tail) == STATUS_RUNNABLE || status_of(tail) == STATUS_PREEMPTED)
		return PARKED_RUNNABLE;
	return since_ns > 0 && since_ns < long_ago_ns ? PARKED_LONG : PARKED_WAITING;
}

static void read_for_labels(void *memory, void *bytes, __u32 size, __u64 address)
{
	memory_read_through(memory, address, bytes, size);
}

/* Returns the end of the copy, or NULL. */
static char *copy_string(struct memory *memory, struct go_string string, char *out)
{
	if (!out || !memory_read_through(memory, string.address, out, string.size))
		return NULL;
	out += strnlen(out, string.size);
	*out = '\0';
	return out + 1;
}

/* Returns their size. */
static uint32_t read_labels(struct memory *memory, uint64_t g, char *labels)
{
	struct go_label_cursor cursor;
	if (!go_labels_open(read_for_labels, memory, g, &cursor))
		return 0;
	char *end = labels;
	for (int i = 0, n = 0; cursor.n_left && i < MAX_GO_LABEL_STEPS && n < MAX_GO_LABELS; i++) {
		if (!go_labels_step(read_for_labels, memory, &cursor))
			continue;
		char *value = copy_string(memory, cursor.label.key, end);
		end = copy_string(memory, cursor.label.value, value) ?: end;
		n++;
	}
	return end - labels;
}

bool goroutine_read(struct go_program *program, uint64_t address, int64_t long_ago_ns,
		    struct parked_goroutine *ret)
{
	uint64_t g[N_G_WORDS], after[N_G_WORDS];
	if (!read_g(program, address, g))
		return false;
	/* This brings in the pages of their constants, which BPF cannot do. */
	if (status_of(g + program->tail_word) == STATUS_RUNNING)
		read_labels(program->memory, address, ret->labels);
	for (int i = 0; i < N_TRIES && is_parked(program, g); i++) {
		uint32_t labels_size = read_labels(program->memory, address, ret->labels);
		uint64_t low = g[G_SP] - PARKED_LINK_BYTES;
		size_t n_words = MIN(g[G_STACK_HIGH] - low, sizeof(program->stack)) / WORD_BYTES;
		if (!memory_read_through(program->memory, low, program->stack,
					 n_words * WORD_BYTES) ||
		    !read_g(program, address, after))
			return false;
		if (memcmp(g, after, sizeof(g)) == 0) {
			ret->stack =
				(struct parked_stack){ .count = 1,
						       .state = state_of(g + program->tail_word,
									 long_ago_ns),
						       .pc = g[G_PC] - program->text_start,
						       .labels_size = labels_size };
			if (ARCH_HAS_LINK_REGISTER)
				program->stack[0] = g[G_LINK] > 1 ? g[G_LINK] : g[G_LINK + 1];
			follow_frames(program, low, g[G_FRAME_POINTER + 1] ?: g[G_FRAME_POINTER],
				      n_words, ret);
			return true;
		}
		memcpy(g, after, sizeof(g));
	}
	return false;
}
