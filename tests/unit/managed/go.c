#include "../../support/images/go_image.h"
#include "asking.h"

static struct parked_head parked;

/* Each stack is "count state pc offset:address... key value...;". */
static const char *look(void)
{
	static char text[4 * MAX_REPLY_BYTES];
	struct reader in = ask_all(image.questions, 0);
	assert_int_equal(head.status, READING_READY);
	memcpy(&parked, reader_bytes(&in, sizeof(parked)), sizeof(parked));
	char *end = text;
	*end = '\0';
	while (reader_left(&in)) {
		struct parked_stack stack;
		memcpy(&stack, reader_bytes(&in, sizeof(stack)), sizeof(stack));
		end += sprintf(end, "%u %c %x", stack.count, "wlr"[stack.state], stack.pc);
		for (size_t i = 0; i < stack.n_words; i++) {
			struct parked_word word;
			memcpy(&word, reader_bytes(&in, sizeof(word)), sizeof(word));
			end += sprintf(end, " %u:%x", word.offset, word.address);
		}
		for (size_t last = in.position + stack.labels_size; in.position < last;)
			end += sprintf(end, " %s", reader_string(&in));
		end = stpcpy(end, ";");
	}
	return text;
}

static struct made_goroutine start_with_one(size_t depth)
{
	go_image_init(&image);
	struct made_goroutine made = go_add_goroutine(&image, 25, depth);
	go_set_list(&image, &made.address, 1);
	start_reading();
	return made;
}

static void every_layout_gives_summed_stacks(UNUSED void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(GO_RELEASES); i++) {
		go_image(&image, GO_RELEASES[i]);
		start_reading();
		assert_string_equal(look(),
				    "2 w 100 16:200 40:300;1 r 100 16:200 40:300 64:400 k v;");
		assert_int_equal(parked.text_start, GO_TEXT);
		assert_int_equal(parked.n_goroutines, 3);
	}
}

static void only_the_parked_are_shown(UNUSED void **state)
{
	struct made_goroutine made = start_with_one(1);
	static const unsigned others[] = { GO_RUNNING, GO_SYSCALL, GO_DEAD, GO_COPYING };
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		*made.status = others[i];
		assert_string_equal(look(), "");
	}
	*made.status = GO_WAITING | GO_SCANNED;
	assert_string_equal(look(), "1 w 100 16:200;");
}

static void a_long_wait_is_told(UNUSED void **state)
{
	struct made_goroutine made = start_with_one(1);
	image.head.long_ago_ns = 1000;
	assert_string_equal(look(), "1 w 100 16:200;");
	*made.waits_since = 1001;
	assert_string_equal(look(), "1 w 100 16:200;");
	*made.waits_since = 999;
	assert_string_equal(look(), "1 l 100 16:200;");
}

static void nothing_outside_the_text_is_shown(UNUSED void **state)
{
	struct made_goroutine made = start_with_one(3);
	made.sp[GO_FRAME_WORDS + 2] = GO_TEXT + GO_TEXT_BYTES;
	assert_string_equal(look(), "1 w 100 16:200;");
	made.g[GO_G_PC] = GO_TEXT - 1;
	assert_string_equal(look(), "");
}

static void a_frameless_function_keeps_its_caller(UNUSED void **state)
{
	start_with_one(1).sp[0] = GO_TEXT + 0x900;
	assert_string_equal(look(), "1 w 100 0:900 16:200;");
}

static void a_cycle_or_a_deep_stack_is_cut(UNUSED void **state)
{
	struct made_goroutine made = start_with_one(3);
	made.sp[GO_FRAME_WORDS + 1] = image_address(&image, made.sp + 1);
	assert_string_equal(look(), "1 w 100 16:200 40:300;");
	start_with_one(MAX_PARKED_WORDS + 10);
	assert_string_equal(strrchr(look(), ':'), ":7900;");
}

static void labels_are_found_wherever_a_release_has_them(UNUSED void **state)
{
	static const char *const texts[] = {
		"a", "1", "b", "", "c", "3", "a_key_that_has_thirty_two_bytes_", "4", "e", "5", NULL
	};
	for (unsigned release = 23; release <= 24; release++)
		for (size_t word = 43; word <= 45; word++) {
			struct made_goroutine made = start_with_one(1);
			/* A timer follows them, and a slice's length and capacity come before. */
			uint64_t timer =
				image_add(&image, (uint64_t[]){ made.address, 1ULL << 40, 0 }, 24);
			made.g[word - 2] = made.g[word - 1] = 1;
			made.g[word + 1] = timer;
			assert_string_equal(look(), "1 w 100 16:200;");
			made.g[word] = go_add_labels(&image, release, texts);
			assert_string_equal(look(), "1 w 100 16:200 a 1 c 3 e 5;");
		}
}

static void a_map_is_one_whatever_lies_beside_it(UNUSED void **state)
{
	struct made_goroutine made = start_with_one(1);
	uint64_t labels = go_add_labels(&image, 23, (const char *const[]){ "a", "1", NULL });
	uint64_t like_a_slice[] = { *(uint64_t *)image_pointer(&image, labels), 1, 1 };
	made.g[GO_FIRST_LABELS_WORD] = image_add(&image, like_a_slice, sizeof(like_a_slice));
	assert_string_equal(look(), "1 w 100 16:200 a 1;");
}

static void labels_never_take_the_room_of_a_stack(UNUSED void **state)
{
	char value[LABEL_VALUE_BYTES + 10] = { 0 };
	const char *texts[2 * MAX_GO_LABELS + 3] = { 0 };
	memset(value, 'v', sizeof(value) - 1);
	for (size_t i = 0; i < ARRAY_SIZE(texts) - 1; i++)
		texts[i] = i % 2 ? value : "key";
	go_image_init(&image);
	uint64_t labels = go_add_labels(&image, 25, texts), list[MAX_CHOSEN_GOROUTINES];
	struct made_goroutine first = go_add_goroutine(&image, 25, MAX_PARKED_WORDS);
	for (size_t i = 0; i < ARRAY_SIZE(list); i++) {
		uint64_t *g = memcpy(image_take(&image, 8 * GO_G_WORDS), first.g, 8 * GO_G_WORDS);
		list[i] = g[GO_G_SELF] = image_address(&image, g);
		g[GO_G_PC] += i;
		g[GO_FIRST_LABELS_WORD] = labels;
	}
	go_set_list(&image, list, ARRAY_SIZE(list));
	start_reading();
	size_t n_stacks = 0, n_labels = 0;
	for (const char *text = look(); *text; text++) {
		n_stacks += *text == ';';
		n_labels += *text == 'k';
	}
	assert_int_equal(n_stacks, ARRAY_SIZE(list));
	assert_true(n_labels && n_labels % MAX_GO_LABELS == 0);
	assert_in_range(ask_all(image.questions, 0).size, 1, MAX_REPLY_BYTES);
}

static struct made_goroutine restless;
static unsigned n_moves;

static bool read_and_move(void *context, uint64_t address, void *bytes, size_t size)
{
	if (address == restless.g[GO_G_SP] && n_moves) {
		n_moves--;
		restless.g[GO_G_PC]++;
	}
	return image_read(context, address, bytes, size);
}

static void one_that_moves_is_read_again_or_dropped(UNUSED void **state)
{
	restless = start_with_one(1);
	free(reading);
	reading = reading_new(&(struct reading_source){ read_and_move, image_next_library, &image,
							image_next_context });
	n_moves = 1;
	assert_string_equal(look(), "1 w 101 16:200;");
	n_moves = 2;
	assert_string_equal(look(), "");
}

static void what_is_not_a_list_is_refused(UNUSED void **state)
{
	start_with_one(1).g[GO_G_SELF] = 0;
	assert_int_equal(ask_status(), READING_UNKNOWN_VERSION);
	start_with_one(1).status[-2] = 0;
	assert_int_equal(ask_status(), READING_UNKNOWN_VERSION);
	start_with_one(1);
	((uint64_t *)image_pointer(&image, image.head.table_address))[1] = MAX_GOROUTINES + 1;
	assert_int_equal(ask_status(), READING_UNKNOWN_VERSION);
	start_with_one(1);
	image.file.segments[0].p_flags = PF_R;
	assert_int_equal(ask_status(), READING_ABSENT);
}

/* Of 200 looks 50 should find it, give or take 6. */
static void each_of_many_has_the_same_chance(UNUSED void **state)
{
	uint64_t list[4 * MAX_CHOSEN_GOROUTINES];
	go_image_init(&image);
	uint64_t usual = go_add_goroutine(&image, 25, 1).address;
	for (size_t i = 0; i < ARRAY_SIZE(list); i++)
		list[i] = usual;
	list[ARRAY_SIZE(list) - 1] = go_add_goroutine(&image, 25, 2).address;
	go_set_list(&image, list, ARRAY_SIZE(list));
	start_reading();
	unsigned n_found = 0;
	for (uint64_t i = 0; i < 200; i++) {
		image.head.seed = i * 0x2545f4914f6cdd1d;
		const char *text = look();
		bool is_found = strchr(text, ';')[1];
		assert_string_equal(text, is_found ? "127 w 100 16:200;1 w 100 16:200 40:300;"
						   : "128 w 100 16:200;");
		n_found += is_found;
	}
	assert_int_equal(parked.n_chosen, MAX_CHOSEN_GOROUTINES);
	assert_in_range(n_found, 30, 70);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_layout_gives_summed_stacks),
		cmocka_unit_test(only_the_parked_are_shown),
		cmocka_unit_test(a_long_wait_is_told),
		cmocka_unit_test(nothing_outside_the_text_is_shown),
		cmocka_unit_test(a_frameless_function_keeps_its_caller),
		cmocka_unit_test(a_cycle_or_a_deep_stack_is_cut),
		cmocka_unit_test(labels_are_found_wherever_a_release_has_them),
		cmocka_unit_test(a_map_is_one_whatever_lies_beside_it),
		cmocka_unit_test(labels_never_take_the_room_of_a_stack),
		cmocka_unit_test(one_that_moves_is_read_again_or_dropped),
		cmocka_unit_test(what_is_not_a_list_is_refused),
		cmocka_unit_test(each_of_many_has_the_same_chance),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
