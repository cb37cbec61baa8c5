#include "base/kernel/version.h"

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

/*
 * RHEL 9 is always 5.14.0-BUILD.UPDATE. The fault came with "mm/usercopy: Detect vmalloc overruns",
 * and went with "mm: Fix copy_from_user_nofault()", which 9.3 got in an update.
 */
static enum kernel_verdict judge_el9(const char *build_text)
{
	enum {
		FIRST_FAULTY = 293,
		FIRST_MENDED = 399,
		BUILD_OF_9_3 = 362,
		MENDED_UPDATE_OF_9_3 = 24,
	};
	char *next;
	unsigned long build = strtoul(build_text, &next, 10);
	unsigned long update = *next == '.' ? strtoul(next + 1, NULL, 10) : 0;
	if (!build)
		return KERNEL_UNVETTED;
	if (build < FIRST_FAULTY || build >= FIRST_MENDED ||
	    (build == BUILD_OF_9_3 && update >= MENDED_UPDATE_OF_9_3))
		return KERNEL_FINE;
	return KERNEL_EL9_MAY_FREEZE;
}

enum kernel_verdict kernel_judge(const char *release, const char *version)
{
	static const struct {
		unsigned first, mended;
	} freezing[] = {
		{ KERNEL_VERSION(5, 19, 0), KERNEL_VERSION(6, 1, 36) },
		{ KERNEL_VERSION(6, 2, 0), KERNEL_VERSION(6, 3, 10) },
	};
	const char el9[] = "5.14.0-";
	if (strncmp(release, el9, strlen(el9)) == 0 && strstr(release, ".el9"))
		return judge_el9(release + strlen(el9));

	/* Debian's release always ends in .0, and its version has the true number. */
	unsigned code = parse_version(release);
	const char *debian = strstr(version, "Debian ");
	if (debian && parse_version(debian + strlen("Debian ")) >> 8 == code >> 8)
		code = parse_version(debian + strlen("Debian "));

	for (size_t i = 0; i < ARRAY_SIZE(freezing); i++)
		if (code >= freezing[i].first && code < freezing[i].mended)
			return KERNEL_MAY_FREEZE;
	return code < freezing[0].first ? KERNEL_UNVETTED : KERNEL_FINE;
}

const char *kernel_objection(enum kernel_verdict verdict)
{
	if (verdict == KERNEL_UNVETTED)
		return "sampling needs backports from Linux 5.19, which may have brought a fault that "
		       "freezes the host";
	if (verdict == KERNEL_EL9_MAY_FREEZE)
		return "sampling user stacks can freeze the host on RHEL 9.3 before 5.14.0-362.24, "
		       "and on CentOS Stream 9's builds 293 to 398";
	return "sampling user stacks can freeze the host on Linux 5.19 to 6.1.35 and 6.2 to 6.3.9";
}
