#include "format/series_names.h"

#include <ctype.h>

#include "analysis/frames.h"
#include "profile/import.h"

#define SERVICE_SUFFIX ".service"

bool is_of_kernel_thread(const struct profile *profile, const struct profile_sample *sample)
{
	const struct profile_labels *labels = &profile->labels.items[sample->labels];
	if (!labels->program || labels->parent || labels->unit || labels->container || labels->uid)
		return false;
	for (uint32_t stack = sample->stack; stack; stack = profile->nodes.items[stack].parent) {
		const struct profile_frame *frame = stack_leaf(profile, stack);
		if (frame->kind != FRAME_KERNEL &&
		    strcmp(profile_string(profile, frame->name), FOLDED_NAME) != 0)
			return false;
	}
	return sample->stack;
}

struct sized_string service_name(const struct profile *profile, const struct profile_sample *sample)
{
	const struct profile_labels *labels = &profile->labels.items[sample->labels];
	const char *unit = profile_string(profile, labels->unit);
	size_t length = strlen(unit), suffix = strlen(SERVICE_SUFFIX);
	if (length > suffix && strcmp(unit + length - suffix, SERVICE_SUFFIX) == 0)
		return (struct sized_string){ unit, length - suffix };
	if (is_of_kernel_thread(profile, sample))
		return sized("kernel");
	return sized(labels->comm ? profile_string(profile, labels->comm) : "unknown");
}

struct type_name type_name_of(const char *event)
{
	struct type_name name;
	snprintf(name.text, sizeof(name.text), "%s", event);
	for (char *c = name.text; *c; c++)
		if (!isascii(*c) || !isalnum(*c))
			*c = '_';
	return name;
}
