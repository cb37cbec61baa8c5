#include "format/writers.h"

static int write_recording(const struct profile *profile, const struct format_options *options,
			   FILE *out)
{
	return options->write_recording(profile, out);
}

const struct format formats[] = {
	{ "folded", ".folded", "a line per stack: comm;root;...;leaf WEIGHT", 0, write_folded },
	{ "svg", ".svg", "an interactive flame graph", FORMAT_GRAPH, write_svg },
	{ "profd", ".profd", "a recording, which every verb reads with -i",
	  FORMAT_BINARY | FORMAT_LOSSLESS, write_recording },
	{ 0 },
};

const struct format *format_by_name(const char *name)
{
	for (const struct format *format = formats; format->name; format++)
		if (strcasecmp(format->name, name) == 0)
			return format;
	return NULL;
}

const struct format *format_by_extension(const char *path)
{
	const char *extension = strrchr(path, '.');
	for (const struct format *format = formats; extension && format->name; format++)
		if (strcasecmp(format->extension, extension) == 0)
			return format;
	return NULL;
}
