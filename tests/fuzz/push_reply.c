/* A server's reply to a push, and a file of headers. No verdict loses more than was sent. */
#include <assert.h>

#include "fleet/credentials.h"
#include "fleet/otlp.h"
#include "fleet/pyroscope.h"
#include "memory_file.h"

static void judge(const uint8_t *data, size_t size)
{
	static const struct series_protocol *const protocols[] = { &pyroscope_protocol,
								   &otlp_protocol };
	static const long statuses[] = { 200, 400, 413, 500 };
	const struct series_part parts[] = { { "a", "cpu", .n_samples = 20 },
					     { "b", "off_cpu", .n_samples = 1 } };
	const struct batch batch = { parts, 2, .counts = { (uint64_t[]){ 20, 1 }, 2, 2 } };
	for (size_t i = 0; i < ARRAY_SIZE(protocols); i++)
		for (size_t j = 0; j < ARRAY_SIZE(statuses); j++) {
			struct verdict verdict =
				protocols[i]->judge(&batch, statuses[j], reader_over(data, size));
			assert(verdict.n_refused <= 21 &&
			       verdict.n_unconfirmed <= 21 - verdict.n_refused);
			assert(verdict.outcome == OUTCOME_SETTLED || !verdict.n_refused);
			assert(!verdict.words.size ||
			       (verdict.words.data >= data &&
				verdict.words.data + verdict.words.size <= data + size));
		}
}

static void read_headers(const uint8_t *data, size_t size)
{
	CLEANUP(close) int fd = memory_file(data, size);
	char path[32];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	struct credentials credentials;
	struct error error;
	if (credentials_read(NULL, path, &credentials, &error) < 0)
		return;
	assert(!strchr(credentials.more_headers, '\r') &&
	       !strstr(credentials.more_headers, "\n\n"));
	credentials_appear_in(&credentials, data, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	judge(data, size);
	read_headers(data, size);
	return 0;
}
