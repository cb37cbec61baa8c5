#include "../../support/images/v8_image.h"
#include "asking.h"
#include "managed/v8/heap.h"

#define FILE_NAME "/srv/my shop.mjs"

enum {
	FIRST_BYTECODE = V8_HEADER_BYTES - 1 /* as a frame counts */
};

static struct v8_image start_v8(unsigned major)
{
	start_reading();
	return v8_image(&image, major);
}

static const char *ask_function(const struct v8_image *v8, uint64_t shared)
{
	return ask(v8_key(v8, shared, QUESTION_INTERPRETED), FIRST_BYTECODE);
}

static void every_version_gives_the_functions_and_lines_of_every_tier(UNUSED void **state)
{
	for (unsigned major = 10; major <= 14; major++) {
		struct v8_image v8 = start_v8(major);
		struct place_key outer = v8_key(&v8, v8.outer, QUESTION_CALLER);
		assert_string_equal(ask_function(&v8, v8.inner), "inner (" FILE_NAME ":7)");
		assert_string_equal(ask(outer, v8.baseline + 32), "outer (" FILE_NAME ":2)");
		assert_string_equal(ask(outer, v8.baseline + 33), "outer (" FILE_NAME ":4)");
		assert_string_equal(ask(outer, v8.optimised + 16), "outer (" FILE_NAME ":2)");
		assert_string_equal(ask(outer, v8.optimised + 17),
				    "inner (" FILE_NAME ":8) outer (" FILE_NAME ":4)");
		assert_false(answer.is_passing);
		assert_string_equal(ask(outer, v8.optimised + 56), "outer (" FILE_NAME ":0)");
		assert_string_equal(ask((struct place_key){ 0 }, v8.regexp),
				    "regular expression (:0)");
		assert_string_equal(ask_question(image.questions[image.n_questions - 1]),
				    "<anonymous:3> (" FILE_NAME ":5)");
		assert_true(answer.is_passing);
	}
	start_v8(15);
	assert_int_equal(ask_status(), READING_UNKNOWN_VERSION);
}

static void an_exit_has_its_position_and_maglevs_calls_that_of_their_exits(UNUSED void **state)
{
	struct v8_image v8 = start_v8(13);
	struct place_key outer = v8_key(&v8, v8.outer, QUESTION_CALLER), leaf = outer;
	leaf.kind = QUESTION_LEAF;
	const char *inlined = "inner (" FILE_NAME ":8) outer (" FILE_NAME ":4)";
	assert_string_equal(ask(outer, v8.maglev + 48), inlined);
	assert_string_equal(ask(outer, v8.maglev + 32), inlined);
	assert_string_equal(ask(leaf, v8.maglev + 31), inlined);
	/* Nothing says where the inlined function begins. */
	assert_string_equal(ask(leaf, v8.maglev + 20), "outer (" FILE_NAME ":4)");
}

static void another_function_at_the_same_address_gives_no_name(UNUSED void **state)
{
	struct v8_image v8 = start_v8(13);
	struct place_key key = v8_key(&v8, v8.inner, QUESTION_INTERPRETED);
	v8_words(&v8, v8.inner)[V8_LITERAL_WORD] += v8_smi(1);
	assert_string_equal(ask(key, FIRST_BYTECODE), "");
	assert_true(answer.is_passing);
}

static void nor_does_another_functions_code(UNUSED void **state)
{
	struct v8_image v8 = start_v8(13);
	assert_string_equal(ask(v8_key(&v8, v8.inner, QUESTION_CALLER), v8.optimised + 16),
			    "inner (" FILE_NAME ":0)");
	assert_true(answer.is_passing);
}

/* The worker keeps any other answer for as long as the function lives. */
static void what_is_read_while_an_object_moves_is_right_or_passing(UNUSED void **state)
{
	struct v8_image v8 = start_v8(13);
	size_t n_changed = 0;
	for (size_t i = 0; i < image.n_questions; i++) {
		CLEANUP(free) char *truth = strdup(ask_question(image.questions[i]));
		for (uint64_t *word = v8_words(&v8, v8.maps[V8_FUNCTION]) + 2;
		     (uint8_t *)word < image.bytes + image.size; word++) {
			uint64_t map = *word;
			if (!memmem(v8.maps, sizeof(v8.maps), &map, sizeof(map)) ||
			    !v8_is_object(map))
				continue;
			/* The collector leaves the new address in place of the map, with no tag. */
			*word = IMAGE_ADDRESS;
			start_reading();
			const char *text = ask_question(image.questions[i]);
			n_changed += strcmp(text, truth) != 0;
			if (!answer.is_passing && image.questions[i].key.identity)
				assert_string_equal(text, truth);
			*word = map;
		}
	}
	assert_true(n_changed > 20);
}

static void utf16_becomes_utf8_and_is_cut_between_characters(UNUSED void **state)
{
	static const uint16_t units[] = { 'a', 0xe9, 0x6f22, 0xd83d, 0xde00, 0xde00, 0, 0xd83d };
	struct name name = { 0 };
	name_add_utf16(&name, units, ARRAY_SIZE(units));
	assert_string_equal(name.bytes, "aé漢😀\ufffd\ufffd\ufffd");

	name.size = MAX_NAME_BYTES - 5;
	name_add_utf16(&name, units, ARRAY_SIZE(units));
	assert_int_equal(name.size, MAX_NAME_BYTES - 2);
}

static uint32_t line_at(const struct v8_image *v8, uint64_t script, uint32_t position)
{
	size_t size = image.size;
	const char *text = ask_function(v8, v8_function(v8, script, v8_string(v8, "f"), position));
	image.size = size;
	return strtoul(strchr(text, ':') + 1, NULL, 10);
}

static void lines_end_as_in_javascript_also_across_marks(UNUSED void **state)
{
	enum {
		MARK = LINE_MARK_CHARACTERS,
		LENGTH = 20 * MARK
	};
	static const struct {
		uint32_t position;
		uint16_t text[3];
	} ends[] = {
		{ 10, u"\n" },
		{ 20, u"\r\n" },
		{ 30, u"\r" },
		{ 40, u"\u2028" },
		{ 50, u"\u2029" },
		{ MARK - 1, u"\r\n" },
		{ 2 * MARK - 1, u"\r" },
		{ 3 * MARK, u"\n" },
		{ 8 * MARK - 1, u"\r\n" }, /* where one read ends */
		{ 19 * MARK - 2, u"\r\n" },
	};
	static uint16_t source[LENGTH];
	for (size_t i = 0; i < LENGTH; i++)
		source[i] = i % 2 ? 0x202a : 0x010a;
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++)
		memcpy(source + ends[i].position, ends[i].text, ends[i].text[1] ? 4 : 2);
	struct v8_image v8 = start_v8(12);
	uint64_t script =
		v8_script(&v8, v8_sequence(&v8, V8_TWO_BYTES, LENGTH, source, sizeof(source)),
			  v8_string(&v8, "a.js"));
	for (int pass = 0; pass < 2; pass++) {
		for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
			uint32_t last = ends[i].position + !!ends[i].text[1];
			assert_int_equal(line_at(&v8, script, last), i + 1);
			assert_int_equal(line_at(&v8, script, last + 1), i + 2);
		}
		/* The next pass has the marks that were all made at once. */
		start_reading();
		assert_int_equal(line_at(&v8, script, LENGTH - 1), ARRAY_SIZE(ends) + 1);
	}
}

static void a_function_with_no_name_gets_none_while_its_source_moves(UNUSED void **state)
{
	struct v8_image v8 = start_v8(12);
	struct question nameless = image.questions[image.n_questions - 1];
	assert_string_equal(ask_question(nameless), "<anonymous:3> (" FILE_NAME ":5)");
	v8_words(&v8, v8_words(&v8, v8.script)[1])[0] = IMAGE_ADDRESS;
	assert_string_equal(ask_question(nameless), "");
	assert_true(answer.is_passing);
}

static void a_string_that_is_a_part_of_itself_gives_no_line(UNUSED void **state)
{
	struct v8_image v8 = start_v8(12);
	uint64_t source = v8_words(&v8, v8.script)[1];
	v8_words(&v8, source)[2] = source;
	assert_string_equal(ask_function(&v8, v8.outer), "outer (" FILE_NAME ":0)");
}

/* Its halves are one string, so a few objects make 64 million characters, to be read one by one. */
static struct question costly_question(const struct v8_image *v8)
{
	uint64_t source = v8_string(v8, "\n"), length = 1;
	while (length < 64 * MIB)
		source = V8_OBJECT(v8, V8_CONCATENATED, v8_smi(length *= 2), source, source);
	uint64_t shared = v8_function(v8, v8_script(v8, source, v8_string(v8, "a.js")),
				      v8_string(v8, "f"), length - 16);
	return (struct question){ v8_key(v8, shared, QUESTION_INTERPRETED),
				  .address = FIRST_BYTECODE };
}

static void the_ration_ends_a_question_and_then_its_message(UNUSED void **state)
{
	struct v8_image v8 = start_v8(12);
	struct question costly = costly_question(&v8);
	assert_string_equal(ask_question(costly), "f (a.js:0)");
	ask_all((struct question[]){ image.questions[0], costly, costly, costly }, 4);
	assert_int_equal(head.n_answers, 2);
	assert_string_equal(ask_function(&v8, v8.inner), "inner (" FILE_NAME ":7)");
}

static void a_process_that_has_gone_gives_no_answers(UNUSED void **state)
{
	start_v8(12);
	assert_int_equal(ask_status(), READING_READY);
	image.size = 0;
	assert_int_equal(ask_all(image.questions, 1).size, sizeof(head));
	assert_int_equal(head.status, READING_GONE);
	start_reading();
	assert_int_equal(ask_status(), READING_ABSENT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_version_gives_the_functions_and_lines_of_every_tier),
		cmocka_unit_test(an_exit_has_its_position_and_maglevs_calls_that_of_their_exits),
		cmocka_unit_test(another_function_at_the_same_address_gives_no_name),
		cmocka_unit_test(nor_does_another_functions_code),
		cmocka_unit_test(what_is_read_while_an_object_moves_is_right_or_passing),
		cmocka_unit_test(utf16_becomes_utf8_and_is_cut_between_characters),
		cmocka_unit_test(lines_end_as_in_javascript_also_across_marks),
		cmocka_unit_test(a_function_with_no_name_gets_none_while_its_source_moves),
		cmocka_unit_test(a_string_that_is_a_part_of_itself_gives_no_line),
		cmocka_unit_test(the_ration_ends_a_question_and_then_its_message),
		cmocka_unit_test(a_process_that_has_gone_gives_no_answers),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
