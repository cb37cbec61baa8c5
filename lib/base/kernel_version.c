#include "base/kernel_version.h"

#include <linux/version.h>
#include <string.h>

static unsigned parse_version(const char *text)
{
	unsigned long parts[3] = { 0 };
	char *next = (char *)text;
	for (size_t i = 0; i < ARRAY_SIZE(parts) && (i == 0 || *next++ == '.'); i++)
		parts[i] = strtoul(next, &next, 10);
	return KERNEL_VERSION(parts[0], parts[1], parts[2]);
}

enum kernel_verdict kernel_judge(const char *release, const char *version)
{
	static const struct {
		unsigned first, mended;
	} freezing[] = {
		{ KERNEL_VERSION(5, 19, 0), KERNEL_VERSION(6, 1, 36) },
		{ KERNEL_VERSION(6, 2, 0), KERNEL_VERSION(6, 3, 10) },
	};
	/* Debian's release always ends in .0, and its version has the true number. */
	unsigned code = parse_version(release);
	const char *debian = strstr(version, "Debian ");
	if (debian && parse_version(debian + strlen("Debian ")) >> 8 == code >> 8)
		code = parse_version(debian + strlen("Debian "));

	for (size_t i = 0; i < ARRAY_SIZE(freezing); i++)
		if (code >= freezing[i].first && code < freezing[i].mended)
			return KERNEL_MAY_FREEZE;
	return code < freezing[0].first ? KERNEL_TOO_OLD : KERNEL_FINE;
}

const char *kernel_objection(enum kernel_verdict verdict)
{
	if (verdict == KERNEL_TOO_OLD)
		return "ring buffer records of variable size came with Linux 5.19";
	return "sampling user stacks can freeze the host on Linux 5.19 to 6.1.35 and 6.2 to 6.3.9";
}
