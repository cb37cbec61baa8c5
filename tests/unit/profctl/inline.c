#include "debuginfo/inlined_frames.h"

#include "../object/workshop.h"
#include "profctl/debug/jobs.h"

/* The first instruction of work() is the store on line 3. */
static const char source[] = "volatile int sink;\n"
			     "static inline void inner(int i)\n"
			     "{ sink = i; }\n"
			     "static inline void outer(int i) { inner(i); }\n"
			     "void work(int i) { outer(i); }\n"
			     "int main(void) { return 0; }\n";

#define EXPANDED "work:5;outer[i]:4;inner[i]:3;"
#define AS_TAKEN "work:0;"

static void build(const char *flags)
{
	shell("rm -rf ./*");
	write_text("a.c", source);
	shell("gcc -O2 -g %s a.c -o a", flags);
}

static void push_frame(struct profile *profile, struct profile_frame frame, const char *name)
{
	frame.name = profile_add_string(profile, name);
	uint32_t parent = profile->nodes.n - 1;
	int stack = profile_add_node(profile, parent, profile_add_frame(profile, &frame));
	assert_int_equal(ARRAY_PUSH(&profile->samples, (struct profile_sample){ .stack = stack }),
			 0);
}

static struct profile_frame frame_in(struct profile *profile, uint64_t address)
{
	CLEANUP(close_object) struct object_file *file = open_object("a");
	return (struct profile_frame){
		.address = address, .file = profile_add_file(profile, file->path, file->identity)
	};
}

/* One sample at the start of work(), in the file "a" as it is now. */
static struct profile *take_sample(void)
{
	struct profile *profile = profile_new();
	push_frame(profile, frame_in(profile, address_of("a", "work")), "work");
	return profile;
}

static const char *stack_text(const struct profile *profile, size_t sample)
{
	static char text[1024];
	text[0] = '\0';
	for (uint32_t id = profile->samples.items[sample].stack; id;
	     id = profile->nodes.items[id].parent) {
		const struct profile_frame *frame =
			&profile->frames.items[profile->nodes.items[id].frame];
		CLEANUP(free) char *callees = strdup(text);
		snprintf(text, sizeof(text), "%s%s:%u;%s", profile_string(profile, frame->name),
			 frame->kind == FRAME_INLINED ? "[i]" : "", frame->line, callees);
	}
	return text;
}

static const char *expand(struct profile **profile)
{
	const struct debug_options options = { .run = debug_jobs_run };
	assert_int_equal(add_debug_frames(*profile, true, &options, NULL), 0);
	return stack_text(*profile, 0);
}

static void rewrites_every_stack_once(void **state UNUSED)
{
	build("");
	CLEANUP(profile_free) struct profile *profile = take_sample();
	struct profile_frame frame = profile->frames.items[1];
	frame.method = METHOD_RULE;
	push_frame(profile, frame, "work");
	push_frame(profile, (struct profile_frame){ .kind = FRAME_KERNEL }, "irq");

	for (int round = 0; round < 2; round++) {
		assert_string_equal(expand(&profile), EXPANDED);
		assert_string_equal(stack_text(profile, 2), EXPANDED EXPANDED "irq:0;");
	}
	struct profile_node leaf = profile->nodes.items[profile->samples.items[0].stack];
	char path[PATH_MAX];
	assert_string_equal(profile_string(profile, profile->frames.items[leaf.frame].source),
			    realpath("a.c", path));
	assert_int_equal(profile_add_node(profile, leaf.parent, leaf.frame),
			 profile->samples.items[0].stack);
}

static void names_an_unnamed_frame(void **state UNUSED)
{
	build("");
	CLEANUP(profile_free) struct profile *profile = profile_new();
	struct profile_frame frame = frame_in(profile, address_of("a", "work"));
	frame.flags = FRAME_UNNAMED;
	push_frame(profile, frame, "a+0x1140");
	assert_string_equal(expand(&profile), EXPANDED);
	assert_int_equal(profile->frames.items[profile->nodes.items[1].frame].flags,
			 FRAME_OWN_SOURCE);
}

static void takes_nothing_from_a_rebuilt_file(void **state UNUSED)
{
	static const char *const flags[] = { "", "-Wl,--build-id=none" };
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		build(flags[i]);
		CLEANUP(profile_free) struct profile *before = take_sample();
		CLEANUP(profile_free) struct profile *after = take_sample();
		assert_string_equal(expand(&before), EXPANDED);
		shell("sed -i '1s/^/\\n/' a.c && gcc -O2 -g %s a.c -o a", flags[i]);
		assert_string_equal(expand(&after), AS_TAKEN);
	}
}

static void follows_a_debug_link(void **state UNUSED)
{
	build("");
	CLEANUP(profile_free) struct profile *profile = take_sample();
	shell("objcopy --only-keep-debug --compress-debug-sections a a.debug && strip a &&"
	      "objcopy --add-gnu-debuglink=a.debug a");
	assert_string_equal(expand(&profile), EXPANDED);
}

static void reads_only_the_matching_dwz_file(void **state UNUSED)
{
	build("");
	CLEANUP(profile_free) struct profile *profile = take_sample();
	shell("cp a twin && dwz -m common -r a twin && mv common right &&"
	      "sed s/inner/wrong/ a.c >b.c && gcc -O2 -g b.c -o b && cp b twin && dwz -m common b twin");
	assert_string_equal(expand(&profile), AS_TAKEN);
	shell("mv right common");
	assert_string_equal(expand(&profile), EXPANDED);
}

static void reads_only_the_matching_split_unit(void **state UNUSED)
{
	build("-gsplit-dwarf");
	CLEANUP(profile_free) struct profile *right = take_sample();
	CLEANUP(profile_free) struct profile *wrong = take_sample();
	assert_string_equal(expand(&right), EXPANDED);
	shell("sed s/inner/wrong/ a.c >b.c && gcc -O2 -g -gsplit-dwarf -c b.c && mv b.dwo a.dwo");
	assert_string_equal(expand(&wrong), "work:3;");
}

static void opens_no_fifo(void **state UNUSED)
{
	build("-gsplit-dwarf");
	CLEANUP(profile_free) struct profile *first = take_sample();
	CLEANUP(profile_free) struct profile *second = take_sample();
	shell("rm a.dwo && mkfifo a.dwo");
	assert_string_equal(expand(&first), "work:3;");
	shell("rm a && mkfifo a");
	assert_string_equal(expand(&second), AS_TAKEN);
}

static void survives_damaged_dwarf(void **state UNUSED)
{
	build("");
	uint64_t address = address_of("a", "work");
	GElf_Shdr first, end;
	CLEANUP(close_object) struct object_file *file = open_object("a");
	assert_non_null(object_find_section(file->elf, ".debug_info", &first));
	assert_non_null(object_find_section(file->elf, ".symtab", &end));
	size_t size, n_intact = 0;
	CLEANUP(free) uint8_t *original = read_bytes("a", &size);
	CLEANUP(free) uint8_t *bytes = malloc(size);
	unsigned seed = 1;
	for (int round = 0; round < 200; round++) {
		memcpy(bytes, original, size);
		damage(bytes + first.sh_offset, end.sh_offset - first.sh_offset, &seed);
		write_bytes("a", bytes, size);
		CLEANUP(profile_free) struct profile *profile = profile_new();
		push_frame(profile, frame_in(profile, address), "work");
		const char *text = expand(&profile);
		assert_memory_equal(text, "work:", strlen("work:"));
		n_intact += strcmp(text, EXPANDED) == 0;
	}
	assert_in_range(n_intact, 1, 199);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rewrites_every_stack_once),
		cmocka_unit_test(names_an_unnamed_frame),
		cmocka_unit_test(takes_nothing_from_a_rebuilt_file),
		cmocka_unit_test(follows_a_debug_link),
		cmocka_unit_test(reads_only_the_matching_dwz_file),
		cmocka_unit_test(reads_only_the_matching_split_unit),
		cmocka_unit_test(opens_no_fifo),
		cmocka_unit_test(survives_damaged_dwarf),
	};
	return cmocka_run_group_tests(tests, workshop_enter, workshop_leave);
}
