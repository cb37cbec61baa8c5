#include "profctl/print/graph_heading.h"

#include "base/host_name.h"
#include "profctl/cli/message.h"
#include "profctl/print/heading.h"
#include "profctl/print/selectors.h"

struct graph_title graph_title(const struct answer *answer, const struct answer *base,
			       const char *what)
{
	char host[HOST_NAME_MAX + 1] = "the fleet";
	if (!backend_is_fleet(answer->backend))
		host_name(host, sizeof(host));
	struct graph_title title;
	snprintf(title.text, sizeof(title.text), "%s of %s",
		 base ? "Differential flame graph" : what,
		 answer->backend->path ? basename(backend_name(answer->backend)) : host);
	return title;
}

char *graph_caption(const struct answer *answer, const struct answer *base)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	if (!out)
		return NULL;
	if (base)
		write_caption(out, base, BEFORE_PREFIX);
	write_caption(out, answer, base ? AFTER_PREFIX : "");
	fclose(out);
	return text;
}

int graph_selection(const struct answer *answer, const struct answer *base, char **ret)
{
	size_t size;
	FILE *out = open_memstream(ret, &size);
	if (!out)
		return FAIL_NO_MEMORY();
	int status = base ? write_selection(out, base, BEFORE_PREFIX) : 0;
	status = status ?: write_selection(out, answer, base ? AFTER_PREFIX : "");
	return fclose(out) != 0 ? FAIL_NO_MEMORY() : status;
}
