#include "format/other_formats.h"

#include <string.h>

enum {
	MAX_BYTES_SEARCHED = 64 * KIB,
};

#define STARTS(magic) magic, sizeof(magic) - 1
#define CONVERT(command) "convert it with: " command
#define UNPACK(command) "unpack it with: " command
#define BY_PPROF CONVERT("go tool pprof -proto PROGRAM FILE >out.pb.gz")
#define NO_STACKS(reader) "it keeps no whole stacks, so read it with: " reader
#define DRAWN "give the profile that it was made from"

/* clang-format off */
static const struct signature {
	const char *start;
	size_t start_size;
	const char *part; /* that it must also have, or NULL */
	struct other_format format;
} signatures[] = {
	{ STARTS("\x28\xb5\x2f\xfd"), NULL, { "packed with zstd", UNPACK("zstd -dk FILE") } },
	{ STARTS("\xfd" "7zXZ\0"), NULL, { "packed with xz", UNPACK("xz -dk FILE") } },
	{ STARTS("BZh"), "1AY&SY", { "packed with bzip2", UNPACK("bzip2 -dk FILE") } },
	{ STARTS("\x04\x22\x4d\x18"), NULL, { "packed with LZ4", UNPACK("lz4 -d FILE") } },
	{ STARTS("PK\3\4"), NULL, { "a zip archive", UNPACK("unzip FILE") } },
	{ STARTS("FLR\0"), NULL, { "a recording of Java Flight Recorder",
	  "convert it with async-profiler's: jfrconv -o collapsed FILE out.folded" } },
	{ STARTS("Nettrace"), NULL, { "a trace of .NET",
	  "make speedscope's format of it, and give that for the next step: dotnet-trace convert --format Speedscope FILE" } },
	{ STARTS("go 1."), " trace", { "an execution trace of Go",
	  "take its waits from it with: go tool trace -pprof=sync FILE >out.pb.gz" } },
	{ STARTS("\0\0\0\0\0\0\0\0\3\0\0\0\0\0\0\0"), NULL, { "a CPU profile of gperftools", BY_PPROF } },
	{ STARTS("heap profile: "), NULL, { "a heap profile in pprof's old text format", BY_PPROF } },
	{ STARTS("goroutine profile: "), NULL, { "a list of goroutines in pprof's old text format", BY_PPROF } },
	{ STARTS("heap_v2/"), NULL, { "a heap profile of jemalloc",
	  CONVERT("jeprof --collapsed PROGRAM FILE >out.folded") } },
	{ STARTS("NYTProf "), NULL, { "a profile of Devel::NYTProf", CONVERT("nytprofcalls FILE >out.folded") } },
	{ STARTS("gmon\1\0\0\0"), NULL, { "a gmon.out", NO_STACKS("gprof PROGRAM FILE") } },
	{ STARTS("# callgrind format"), NULL, { "a callgrind file", NO_STACKS("callgrind_annotate FILE") } },
	{ STARTS("version: 1"), "\nevents:", { "a callgrind file", NO_STACKS("callgrind_annotate FILE") } },
	{ STARTS("{"), "speedscope.app/file-format-schema", { "a speedscope file",
	  "if its profiles are sampled ones, " CONVERT("jq -r '.shared.frames as $f | .profiles[] | [.samples, .weights] | transpose[]"
		  " | \"\\(.[0] | map($f[.].name) | join(\";\")) \\(.[1])\"' FILE >out.folded") } },
	{ STARTS("{"), "\"traceEvents\"", { "a trace in Chrome's format",
	  "convert it with FlameGraph's: stackcollapse-chrome-tracing.py FILE >out.folded" } },
	{ STARTS("{"), "\"hitCount\"", { "a .cpuprofile of V8",
	  CONVERT("jq -r 'INDEX(.nodes[]; .id) as $n | def fold($s): \"\\($s);\\(.callFrame.functionName | sub(\"^$\"; \"(anonymous)\"))\" as $s"
		  " | \"\\($s) \\(.hitCount // 0)\", ($n[\"\\(.children[]?)\"] | fold($s)); $n[\"\\(.nodes[0].children[])\"] | fold(\"node\")' FILE >out.folded") } },
	{ STARTS("Attaching "), " probe", { "the output of bpftrace",
	  "convert it with FlameGraph's: stackcollapse-bpftrace.pl FILE >out.folded" } },
	{ STARTS("#"), "\n# Event count (approx.): ", { "the output of 'perf report'",
	  "give the perf.data itself, or the output of: perf script" } },
	{ STARTS("<"), "<svg", { "a picture", DRAWN } },
	{ STARTS("<!DOCTYPE html"), NULL, { "a web page", DRAWN } },
	{ STARTS(""), "\nFull thread dump ", { "a thread dump of Java",
	  "convert it with FlameGraph's: stackcollapse-jstack.pl FILE >out.folded" } },
	{ STARTS(""), " Performance counter stats for ", { "the output of 'perf stat', which has no stacks",
	  "take samples with: perf record -g" } },
};
/* clang-format on */

static bool is_tar(const char *bytes, size_t size)
{
	const size_t magic_offset = 257;
	return size > magic_offset + strlen("ustar") && memchr(bytes, '\0', magic_offset) &&
	       memcmp(bytes + magic_offset, "ustar", strlen("ustar")) == 0;
}

const struct other_format *other_format_of(const void *bytes, size_t size)
{
	static const struct other_format tar = { "a tar archive", UNPACK("tar -xf FILE") };
	if (!size)
		return NULL;
	if (is_tar(bytes, size))
		return &tar;
	for (const struct signature *s = signatures; s < signatures + ARRAY_SIZE(signatures); s++)
		if (size >= s->start_size && memcmp(bytes, s->start, s->start_size) == 0 &&
		    (!s->part ||
		     memmem(bytes, MIN(size, MAX_BYTES_SEARCHED), s->part, strlen(s->part))))
			return &s->format;
	return NULL;
}
