#include "format/writers.h"

/* clang-format off */
const struct format formats[] = {
	{ "folded", { ".folded", ".collapsed" }, "a line per stack: comm;root;...;leaf WEIGHT",
	  FORMAT_COMM_ROOT, write_folded },
	{ "pprof", { ".pb.gz", ".pprof", ".pprof.gz", ".prof" }, "for go tool pprof, with labels and lines",
	  FORMAT_BINARY | FORMAT_THREADS, write_pprof },
	{ "otlp", { ".otlp" }, "the body of an OpenTelemetry request, with links to spans",
	  FORMAT_BINARY | FORMAT_THREADS, write_otlp },
	{ "speedscope", { ".speedscope.json", ".speedscope", ".json" }, "for speedscope",
	  FORMAT_COMM_ROOT, write_speedscope },
	{ "perf-script", { ".perf", ".perf-script" }, "each sample with its time, as perf script prints it",
	  FORMAT_TIMES | FORMAT_COMM_ROOT, write_perf_script },
	{ "callgrind", { ".callgrind", "callgrind.out" }, "for KCachegrind and callgrind_annotate",
	  0, write_callgrind },
	{ "gmon", { ".gmon", "gmon.out" }, "one executable, for gprof",
	  FORMAT_BINARY | FORMAT_ONE_FILE, write_gmon },
	{ "svg", { ".svg" }, "an interactive flame graph",
	  FORMAT_GRAPH | FORMAT_COMM_ROOT, write_svg },
	{ "html", { ".html", ".htm" }, "a page with a flame graph, a heat map and a table",
	  FORMAT_GRAPH | FORMAT_PAGE, NULL },
	{ "profd", { ".profd" }, "a recording, which every verb reads with -i",
	  FORMAT_BINARY | FORMAT_LOSSLESS, NULL },
	{ 0 },
};
/* clang-format on */

const struct format *format_by_name(const char *name)
{
	for (const struct format *format = formats; format->name; format++)
		if (strcasecmp(format->name, name) == 0)
			return format;
	return NULL;
}

static bool ends_with(const char *path, const char *end)
{
	return end && strlen(path) >= strlen(end) &&
	       strcasecmp(path + strlen(path) - strlen(end), end) == 0;
}

const struct format *format_by_extension(const char *path)
{
	for (const struct format *format = formats; format->name; format++)
		for (size_t i = 0; i < ARRAY_SIZE(format->extensions); i++)
			if (ends_with(path, format->extensions[i]))
				return format;
	return NULL;
}
