/* matches PATTERN [own-stack]: searches a text with PCRE2's compiled code. */
#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "scene.h"

static unsigned char text[10000];

FUNCTION void search(const pcre2_code *code, pcre2_match_data *match, pcre2_match_context *context)
{
	MUST(pcre2_jit_match(code, text, sizeof(text), 0, 0, match, context) ==
	     PCRE2_ERROR_NOMATCH);
}

int main(int argc, char **argv)
{
	int error;
	size_t offset;
	for (size_t i = 0; i < sizeof(text); i++)
		text[i] = "one 2 three "[i % 12];
	pcre2_code *code =
		pcre2_compile((PCRE2_SPTR)argv[1], PCRE2_ZERO_TERMINATED, 0, &error, &offset, NULL);
	MUST(code && pcre2_jit_compile(code, PCRE2_JIT_COMPLETE) == 0);
	pcre2_match_context *context = pcre2_match_context_create(NULL);
	if (argc > 2)
		pcre2_jit_stack_assign(context, NULL, pcre2_jit_stack_create(32768, 32768, NULL));
	pcre2_match_data *match = pcre2_match_data_create(8, NULL);
	REPEAT(2 * BURN_MS, 5, search(code, match, context));
	return 0;
}
