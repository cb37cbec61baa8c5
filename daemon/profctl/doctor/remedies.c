#include "profctl/doctor/remedies.h"

#include <fnmatch.h>

#define ANONYMOUS "\\[anonymous]"
#define JIT_CUT "end in code that was made at run time, and keeps no frame pointer."

/* The first row that matches applies, so a runtime's rows go above the general ones. */
static const struct remedy remedies[] = {
	{ "no-rule", ANONYMOUS, "java", LEVEL_WARNING, JIT_CUT,
	  "Start java with -XX:+PreserveFramePointer." },
	{ "no-rule", ANONYMOUS, NULL, LEVEL_WARNING, JIT_CUT,
	  "Turn on frame pointers in the JIT compiler." },
	{ SYMPTOM_UNNAMED, ANONYMOUS, NULL, LEVEL_NOTE,
	  "have code that was made at run time, which profd cannot name.", NULL },
	{ SYMPTOM_GUESSED, ANONYMOUS, NULL, LEVEL_OK,
	  "pass through such code by its frame pointers.", NULL },
	{ SYMPTOM_UNNAMED, "\\[vdso]", NULL, LEVEL_NOTE,
	  "have a helper of the kernel's clock calls, which has no symbol.", NULL },
	{ SYMPTOM_UNNAMED, "\\[kernel]", NULL, LEVEL_WARNING, "have a kernel frame with no name.",
	  "Set kernel.kptr_restrict to 0 or 1, and leave profd its CAP_SYSLOG." },

	{ SYMPTOM_UNNAMED, NULL, NULL, LEVEL_WARNING,
	  "have a frame with no name, because this file is stripped.",
	  "Install its debug package (-dbgsym, -dbg or -debuginfo), or pass --debuginfod. Either "
	  "names past samples too. If it is your own, do not strip it." },
	{ SYMPTOM_GUESSED, NULL, NULL, LEVEL_NOTE,
	  "pass through code here that has no unwind table, so a caller may be missing.",
	  "Build it with -fasynchronous-unwind-tables." },
	{ SYMPTOM_NO_LINES, NULL, NULL, LEVEL_NOTE,
	  "lack source lines and inlined functions, because no debug file for it was found.",
	  "Build it with -g, install its debug package, or pass --debuginfod." },
	{ "no-rule", NULL, NULL, LEVEL_WARNING, "end here, in code that has no unwind table.",
	  "Build it with -fasynchronous-unwind-tables, or install its debug package and restart "
	  "profd. Assembly needs .cfi directives." },
	{ "bad-rule", NULL, NULL, LEVEL_WARNING, "end here, because an unwind rule led nowhere.",
	  "Look at the .cfi directives of any assembly that moves the stack pointer." },
	{ "stack-short", NULL, NULL, LEVEL_WARNING,
	  "end here, because the stack is larger than the part that profd copies.",
	  "Raise 'stack-size' in /etc/profd.conf, up to 1M, and run 'systemctl reload profd'." },
	{ "too-deep", NULL, NULL, LEVEL_WARNING,
	  "end here, after the most frames that profd keeps.",
	  "Look for runaway recursion with 'profctl query'. The innermost frames are right." },
	{ "unreadable-stack", NULL, NULL, LEVEL_WARNING,
	  "end here, because a page of the stack was not in memory.",
	  "If the process is being swapped out, give it more memory." },
	{ "no-file", NULL, NULL, LEVEL_WARNING, "end here, because profd could not load the file.",
	  "It may have gone before profd could open it, or be no ELF file. If 'profctl status' "
	  "warns of tables that did not fit, raise 'max-memory' in /etc/profd.conf." },
	{ "no-mapping", NULL, NULL, LEVEL_WARNING,
	  "end here, at an address in no mapping that profd knows.",
	  "See whether 'profctl status' counts lost process events. If not, the stack may be "
	  "corrupt, or switched by a coroutine library." },
	{ NULL, NULL, NULL, LEVEL_WARNING,
	  "end here, for a reason that this profctl does not know.",
	  "Use the profctl that came with the profd that took them." },
};

static bool matches(const char *glob, const char *text)
{
	return !glob || fnmatch(glob, text, 0) == 0;
}

const struct remedy *find_remedy(const char *symptom, const char *file, const char *comm)
{
	const struct remedy *remedy = remedies;
	while (!matches(remedy->symptom, symptom) || !matches(remedy->file, file) ||
	       !matches(remedy->comm, comm))
		remedy++;
	return remedy;
}
