/* Any selector that the daemon accepts means the same after another trip through JSON. */
#include <assert.h>

#include "rpc/protocol.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	json_auto_t *input = json_loadb((const char *)data, size, JSON_ALLOW_NUL, NULL);
	struct selector first, second;
	const char *field;
	if (selector_from_json(input, &first, &field) < 0)
		return 0;

	json_auto_t *once = selector_to_json(&first);
	int err = selector_from_json(once, &second, &field);
	assert(err == 0);
	json_auto_t *twice = selector_to_json(&second);
	assert(json_equal(once, twice));
	selector_release(&first);
	selector_release(&second);
	return 0;
}
