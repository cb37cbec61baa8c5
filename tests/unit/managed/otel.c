#include "../../support/images/otel_image.h"
#include "asking.h"

static struct made_context start(void)
{
	struct made_context made = otel_image(&image);
	start_reading();
	return made;
}

static void assert_place(enum otel_storage storage, uint64_t offset, uint64_t module)
{
	assert_int_equal(ask_status(), READING_READY);
	const uint64_t wanted[] = { image.otel_context, storage, offset, module };
	assert_memory_equal(head.layout.words, wanted, storage ? sizeof(wanted) : 16);
}

static void only_the_service_and_the_keys_are_told(UNUSED void **state)
{
	start();
	const struct {
		struct otel_head head;
		struct thread_label label;
		struct otel_key key;
	} wanted = { { 1, 1, 1, true }, { "service.name", "shop" }, { "route" } };
	struct reader in = ask_all(image.questions, 0);
	assert_int_equal(reader_left(&in), sizeof(wanted));
	assert_memory_equal(reader_bytes(&in, sizeof(wanted)), &wanted, sizeof(wanted));
}

static void a_context_that_is_not_sound_is_refused(UNUSED void **state)
{
	start().header->version++;
	assert_int_equal(ask_status(), READING_ABSENT);
	start().header->published_ns = 0;
	assert_int_equal(ask_status(), READING_TOO_EARLY);
	start().header->payload_size--;
	assert_int_equal(ask_status(), READING_UNKNOWN_VERSION);
	start().header->payload_size = UINT32_MAX;
	assert_int_equal(ask_status(), READING_UNKNOWN_VERSION);
	start();
	image.otel_context = 0;
	assert_int_equal(ask_status(), READING_ABSENT);
}

static void the_variable_is_where_the_loader_says(UNUSED void **state)
{
	struct made_context made = start();
	assert_place(OTEL_STATIC, 64, 0);
	made.slots[1] = image_add(&image, (uint64_t[]){ 3, 40 }, 16);
	assert_place(OTEL_IN_MUSL_MODULE, 40, 3);
	image_export(&image, "gnu_get_libc_version", 0);
	assert_place(OTEL_IN_GLIBC_MODULE, 40, 3);
	/* An old glibc leaves the relocation's own address there until the first use. */
	made.slots[1] = image_address(&image, made.relocation);
	assert_place(OTEL_NOWHERE, 0, 0);
}

static void an_unknown_schema_has_no_variable(UNUSED void **state)
{
	char *payload = image_pointer(&image, start().header->payload);
	strstr(payload, "tls_v1")[5] = '2';
	assert_place(OTEL_NOWHERE, 0, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_service_and_the_keys_are_told),
		cmocka_unit_test(a_context_that_is_not_sound_is_refused),
		cmocka_unit_test(the_variable_is_where_the_loader_says),
		cmocka_unit_test(an_unknown_schema_has_no_variable),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
