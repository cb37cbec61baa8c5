#include "profctl/doctor/remedies.h"

#include <fnmatch.h>

#define ANONYMOUS "\\[anonymous]"
#define JIT_CUT "end in code that was made at run time, and keeps no frame pointer."
#define JIT_UNNAMED "have code that was made at run time, and there is no map of its names."
#define JIT_UNLISTED "have code that was made at run time, and its map does not name it."
#define ONLY_NATIVE "show this interpreter's own functions in place of the program's."
#define PERL_NEEDS_NO_PACKAGE \
	"Perl's subs need no debug package. It names only the interpreter's C functions."
#define PERL_UNNAMED "have a frame with no name in Perl itself."
#define RUBY_NEEDS_NO_PACKAGE \
	"Ruby's methods need no debug package. It names only the VM's C functions."
#define RUBY_UNNAMED "have a frame with no name in Ruby itself."
#define UNREAD "lack the names of some of the program's functions."
#define V8_UNNAMED "have JavaScript functions that are not yet compiled, and so have no names."

/* The first row that matches applies, so a runtime's rows go above the general ones. */
static const struct remedy remedies[] = {
	{ "unknown-version", NULL, RUNTIME_JAVA, LEVEL_WARNING, UNREAD,
	  "profd reads 64-bit HotSpot from JDK 8 on, and this JVM's tables lack what it needs. Start it "
	  "with -XX:+PreserveFramePointer, and run 'jcmd PID Compiler.perfmap'." },
	{ "unknown-version", NULL, RUNTIME_NODE, LEVEL_WARNING, UNREAD,
	  "profd reads the usual 64-bit builds of Node 18 to 26, and this is none of them. Start it with "
	  "--perf-basic-prof and --interpreted-frames-native-stack." },
	{ "unknown-version", NULL, RUNTIME_DOTNET, LEVEL_WARNING, UNREAD,
	  "profd reads .NET 8 to 10 on x86-64, and this is none of them. Start it with "
	  "DOTNET_PerfMapEnabled=1 in its environment." },
	{ "memory-unread", NULL, NULL, LEVEL_WARNING, UNREAD,
	  "profd could not read the process in time. It may have ended or changed too soon, or be "
	  "swapped out. If none of it has names, check that profd has CAP_SYS_PTRACE and that no "
	  "security module keeps it from /proc/PID/mem." },
	{ "unknown-version", "*php*", NULL, LEVEL_WARNING, ONLY_NATIVE,
	  "profd reads 64-bit builds of PHP 7.4 to 8.5 that are neither thread-safe (ZTS) nor for "
	  "debugging, and this is none of them." },
	{ "frames-unread", "*php*", NULL, LEVEL_WARNING, ONLY_NATIVE,
	  "Names begin once profd has loaded this binary. After that, they are missing only while "
	  "their pages are not in the process's memory." },
	{ "no-jit-map", NULL, RUNTIME_PHP, LEVEL_NOTE,
	  "end in code that was made at run time, such as a regular expression's.", NULL },
	{ SYMPTOM_UNNAMED, "*/opcache.so", NULL, LEVEL_NOTE,
	  "have a frame with no name in PHP itself.", NULL },
	{ SYMPTOM_UNNAMED, "*bin/php*", NULL, LEVEL_NOTE,
	  "have a frame with no name in PHP itself.",
	  "PHP's functions need no debug package. It names only the interpreter's C functions." },
	{ "frozen-frames", NULL, NULL, LEVEL_NOTE,
	  "end here, because a virtual thread's outer frames were still in the heap after it had waited.",
	  "The frames that are shown are right." },
	{ "no-rule", ANONYMOUS, RUNTIME_JAVA, LEVEL_WARNING, JIT_CUT,
	  "Leave 'native-only' off, so that profd reads the JVM. Where it cannot, start java with -XX:+PreserveFramePointer." },
	{ "no-rule", ANONYMOUS, RUNTIME_LUAJIT, LEVEL_NOTE,
	  "end in a trace whose caller could not be verified.", NULL },
	{ "no-rule", ANONYMOUS, RUNTIME_PYPY, LEVEL_NOTE,
	  "end in compiled code whose caller could not be verified.", NULL },
	{ "no-rule", ANONYMOUS, RUNTIME_ERLANG, LEVEL_NOTE,
	  "end in compiled code, because its scheduler's frames were not found.", NULL },
	{ "no-rule", "\\[hotspot]", NULL, LEVEL_NOTE,
	  "end in a stub of the JVM's, as while it rebuilds frames or passes an exception on.",
	  NULL },
	{ "no-rule", ANONYMOUS, NULL, LEVEL_WARNING, JIT_CUT,
	  "Turn on frame pointers in the JIT compiler." },
	{ "no-jit-map", NULL, RUNTIME_JAVA, LEVEL_WARNING, JIT_UNNAMED,
	  "Leave 'native-only' off, or run 'jcmd PID Compiler.perfmap'." },
	{ "no-jit-map", NULL, RUNTIME_NODE, LEVEL_WARNING, JIT_UNNAMED,
	  "Leave 'native-only' off. WebAssembly needs --perf-basic-prof, which NODE_OPTIONS may hold." },
	{ "no-jit-map", NULL, RUNTIME_DOTNET, LEVEL_WARNING, JIT_UNNAMED,
	  "Leave 'native-only' off. The methods of an assembly that is emitted at run time need "
	  "DOTNET_PerfMapEnabled=1 in the environment." },
	{ "unknown-version", NULL, RUNTIME_RUBY, LEVEL_WARNING, ONLY_NATIVE,
	  "profd reads the 64-bit releases of CRuby 3.1 to 4.0, and this is none of them." },
	{ "missing-symbol", NULL, RUNTIME_RUBY, LEVEL_WARNING, ONLY_NATIVE,
	  "Its code does not show where the VM is. Build it with optimisation, and do not strip it." },
	{ "frames-unread", NULL, RUNTIME_RUBY, LEVEL_WARNING, ONLY_NATIVE,
	  "Names begin once profd has loaded this binary. After that, they are missing only during a "
	  "switch of fibers or a compaction, or while their pages are not in the process's memory." },
	{ "no-jit-map", NULL, RUNTIME_RUBY, LEVEL_NOTE,
	  "have compiled code in place of Ruby's methods.", "Leave 'native-only' off." },
	{ SYMPTOM_UNNAMED, "*/libruby*", NULL, LEVEL_NOTE, RUBY_UNNAMED, RUBY_NEEDS_NO_PACKAGE },
	{ SYMPTOM_UNNAMED, "*bin/ruby*", NULL, LEVEL_NOTE, RUBY_UNNAMED, RUBY_NEEDS_NO_PACKAGE },
	{ "unknown-version", NULL, RUNTIME_PERL, LEVEL_WARNING, ONLY_NATIVE,
	  "profd reads the 64-bit releases of Perl 5.32 to 5.44, but not with long doubles, quadmath, "
	  "or multiplicity and no threads." },
	{ "frames-unread", NULL, RUNTIME_PERL, LEVEL_WARNING, ONLY_NATIVE,
	  "Names begin once profd has loaded this binary. After that, they are missing only while "
	  "their pages are not in the process's memory." },
	{ SYMPTOM_UNNAMED, "*/libperl.so*", NULL, LEVEL_NOTE, PERL_UNNAMED, PERL_NEEDS_NO_PACKAGE },
	{ SYMPTOM_UNNAMED, "*bin/perl*", NULL, LEVEL_NOTE, PERL_UNNAMED, PERL_NEEDS_NO_PACKAGE },
	{ "no-jit-map", NULL, RUNTIME_ERLANG, LEVEL_WARNING,
	  "have [anonymous] in place of all the program's functions.",
	  "Start it with '+JPperf true', which ERL_FLAGS may hold." },
	{ SYMPTOM_UNNAMED, "*/beam.*", NULL, LEVEL_NOTE,
	  "have a frame with no name in the VM itself.",
	  "A debug package names only the VM's C functions, and none of the program's." },
	{ "names-unreachable", NULL, RUNTIME_LUAJIT, LEVEL_NOTE, ONLY_NATIVE,
	  "profd does not read Lua's frames, and no flag or debug package gives their names. Use "
	  "LuaJIT's own profiler: 'luajit -jp', or the module jit.p." },
	{ "no-jit-map", NULL, RUNTIME_LUAJIT, LEVEL_NOTE, "have a compiled trace with no name.",
	  "No flag names it. A LuaJIT that is built with -DLUAJIT_USE_PERFTOOLS does." },
	{ "names-unreachable", NULL, RUNTIME_PYPY, LEVEL_NOTE, ONLY_NATIVE,
	  "PyPy gives the names of its functions to no other process, and no flag or debug package "
	  "changes that. Use its own vmprof module." },
	{ "no-jit-map", NULL, RUNTIME_PYPY, LEVEL_OK, JIT_UNNAMED, NULL },
	{ "no-jit-map", NULL, NULL, LEVEL_WARNING, JIT_UNNAMED,
	  "Have the compiler write /tmp/perf-PID.map or a jitdump; look for its option for perf." },
	{ "not-in-jit-map", NULL, NULL, LEVEL_NOTE, JIT_UNLISTED,
	  "A jitdump may be written late, so prefer a perf map. Code "
	  "is also left unnamed just as its address passes to other code." },
	{ "stale-jit-map", NULL, NULL, LEVEL_WARNING, JIT_UNNAMED,
	  "Its /tmp/perf-PID.map is from an earlier process with that pid. Have this one write its own." },
	{ "foreign-jit-map", NULL, NULL, LEVEL_WARNING, JIT_UNNAMED,
	  "Its /tmp/perf-PID.map belongs to another user, or has a second name. Remove it, or give it "
	  "to the process's user." },
	{ "jit-map-too-large", NULL, NULL, LEVEL_WARNING, JIT_UNLISTED,
	  "Its names did not all fit. Raise 'max-memory' in /etc/profd.conf." },
	{ SYMPTOM_V8_INTERPRETER, NULL, RUNTIME_NODE, LEVEL_NOTE, V8_UNNAMED,
	  "Leave 'native-only' off, or start node with --interpreted-frames-native-stack as well as --perf-basic-prof." },
	{ SYMPTOM_V8_INTERPRETER, NULL, NULL, LEVEL_NOTE, V8_UNNAMED,
	  "Give V8 the flags --interpreted-frames-native-stack and --perf-basic-prof." },
	{ "missing-symbol", NULL, NULL, LEVEL_WARNING, ONLY_NATIVE,
	  "Its evaluation function has no symbol. Link it with -Wl,--export-dynamic, or do not strip it." },
	{ "unknown-version", NULL, NULL, LEVEL_WARNING, ONLY_NATIVE,
	  "profd reads the usual 64-bit builds of CPython from 3.8 on, and this is none of them." },
	{ "names-unreachable", NULL, NULL, LEVEL_NOTE, ONLY_NATIVE,
	  "It holds PyPy or LuaJIT, whose functions only their own profilers can name." },
	{ "frames-unread", NULL, NULL, LEVEL_WARNING, ONLY_NATIVE,
	  "The thread's state could not be found or read. It may be swapped out, made by another "
	  "thread, or in a program that took 32 pthread keys before it started Python." },
	{ "too-many-frames", NULL, NULL, LEVEL_NOTE,
	  "lack their outer interpreted frames, because profd reads 1,024.", NULL },
	{ SYMPTOM_GUESSED, "*/*node*", RUNTIME_NODE, LEVEL_OK,
	  "pass through V8's builtins by their frame pointers.", NULL },
	{ SYMPTOM_GUESSED, ANONYMOUS, NULL, LEVEL_OK,
	  "pass through such code by its frame pointers.", NULL },
	{ SYMPTOM_UNNAMED, "*/dotnet/*", RUNTIME_DOTNET, LEVEL_NOTE,
	  "have a frame of the runtime with no name, because this file is stripped.",
	  "The program's methods need nothing. To see into the runtime, install its debug package. "
	  "For Microsoft's builds, dotnet-symbol fetches the debug files." },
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
	{ "damaged", NULL, NULL, LEVEL_WARNING,
	  "end here, because their outer frames were in a damaged block.",
	  "The frames that are left are right. Check the disk, or copy the recording again." },
	{ "unreadable-stack", NULL, NULL, LEVEL_WARNING,
	  "end here, because a page of the stack was not in memory.",
	  "If the process is being swapped out, give it more memory." },
	{ "no-file", NULL, NULL, LEVEL_WARNING, "end here, because profd could not load the file.",
	  "It may have gone before profd could open it, or be no ELF file. If 'profctl status' "
	  "warns of tables that did not fit, raise 'max-memory' in /etc/profd.conf." },
	{ "no-mapping", NULL, NULL, LEVEL_WARNING,
	  "end here, at an address in no mapping that profd knows.",
	  "See whether 'profctl status' counts lost process events, or mappings that did not fit. "
	  "If not, the stack may be corrupt, or switched by a coroutine library." },
	{ NULL, NULL, NULL, LEVEL_WARNING,
	  "end here, for a reason that this profctl does not know.",
	  "Use the profctl that came with the profd that took them." },
};

static bool matches(const char *glob, const char *text)
{
	return !glob || fnmatch(glob, text, 0) == 0;
}

const struct remedy *find_remedy(const char *symptom, const char *file, const char *runtime)
{
	const struct remedy *remedy = remedies;
	while (!matches(remedy->symptom, symptom) || !matches(remedy->file, file) ||
	       !matches(remedy->runtime, runtime))
		remedy++;
	return remedy;
}
