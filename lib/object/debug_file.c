/* Finds a file's separate debug file, in the places where gdb looks. */
#include <sys/stat.h>
#include <zlib.h>

#include "object/image.h"

#define DEBUG_ROOT "/usr/lib/debug"

/* A larger debug file is matched by build ID or not at all. */
#define MAX_CHECKSUM_BYTES (1 * GIB)

struct debug_link {
	char name[NAME_MAX + 1];
	uint32_t crc;
};

struct search {
	struct object_file *file;
	object_opener *opener;
	void *context;
};

bool build_id_debug_path(const char *build_id, char path[PATH_MAX])
{
	size_t length = strlen(build_id);
	if (length < 4 || length >= BUILD_ID_TEXT_SIZE ||
	    strspn(build_id, "0123456789abcdef") != length)
		return false;
	snprintf(path, PATH_MAX, DEBUG_ROOT "/.build-id/%.2s/%s.debug", build_id, build_id + 2);
	return true;
}

static bool read_debug_link(const struct object_file *file, struct debug_link *ret)
{
	GElf_Shdr header;
	if (!object_find_section(file->elf, ".gnu_debuglink", &header))
		return false;

	uint8_t bytes[sizeof(ret->name) + sizeof(ret->crc)];
	struct byte_source source = { .fd = file->fd };
	size_t size = MIN(header.sh_size, sizeof(bytes));
	struct reader link =
		reader_over(bytes, source_read(&source, header.sh_offset, bytes, size));
	const char *name = reader_string(&link);
	reader_seek(&link, roundup(link.position, 4));
	ret->crc = reader_uint(&link, 4);
	if (link.failed || !name[0] || strchr(name, '/'))
		return false;
	return snprintf(ret->name, sizeof(ret->name), "%s", name) < (int)sizeof(ret->name);
}

static bool has_checksum(int fd, uint64_t size, uint32_t expected)
{
	if (size > MAX_CHECKSUM_BYTES)
		return false;
	struct byte_source source = { .fd = fd };
	struct cursor cursor;
	cursor_open(&cursor, &source, 0, size);
	uLong crc = 0;
	for (uint64_t offset = 0; offset < size;) {
		struct reader chunk = cursor_at(&cursor, offset, 1);
		if (!chunk.size)
			return false;
		crc = crc32(crc, chunk.data, chunk.size);
		offset += chunk.size;
	}
	return crc == expected;
}

/* With no @link, only an equal build ID will do. */
static bool attach(const struct search *search, const char *path, const struct debug_link *link)
{
	struct object_file *file = search->file;
	CLEANUP(close) int fd = search->opener(search->context, path);
	CLEANUP(object_file_close) struct object_file *debug = NULL;
	struct stat own, other;
	if (fd < 0 || fstat(file->fd, &own) < 0 || fstat(fd, &other) < 0 ||
	    (own.st_dev == other.st_dev && own.st_ino == other.st_ino) ||
	    object_file_open(fd, path, &debug) < 0 ||
	    debug->header.e_machine != file->header.e_machine)
		return false;

	bool matches = file->build_id[0] && debug->build_id[0]
			       ? strcmp(file->build_id, debug->build_id) == 0
			       : link && has_checksum(fd, other.st_size, link->crc);
	/* A link often bears the name of the file itself, and may lead to a stripped copy. */
	if (!matches || !(object_find_section(debug->elf, ".symtab", NULL) ||
			  object_find_section(debug->elf, ".debug_info", NULL) ||
			  object_find_section(debug->elf, ".debug_frame", NULL)))
		return false;
	file->debug_elf = TAKE(debug->elf);
	file->debug_fd = TAKE_FD(fd);
	return true;
}

static bool attach_by_link(const struct search *search, const struct debug_link *link)
{
	static const struct {
		const char *strip, *root, *subdirectory;
	} places[] = {
		{ "", "", "" },
		{ "", "", ".debug/" },
		{ "", DEBUG_ROOT, "" },
		{ "/usr/", DEBUG_ROOT "/", "" }, /* packaged before /lib became /usr/lib */
	};

	const char *own = search->file->path;
	if (own[0] != '/')
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		size_t skip = strlen(places[i].strip);
		if (strncmp(own, places[i].strip, skip) != 0)
			continue;
		char path[PATH_MAX];
		int length = snprintf(path, sizeof(path), "%s%.*s%s%s", places[i].root,
				      (int)(strrchr(own, '/') + 1 - own - skip), own + skip,
				      places[i].subdirectory, link->name);
		if (length < PATH_MAX && attach(search, path, link))
			return true;
	}
	return false;
}

int object_file_find_debug(struct object_file *file, object_opener *opener, void *context)
{
	struct search search = { .file = file, .opener = opener, .context = context };
	char path[PATH_MAX];
	struct debug_link link;
	if (file->debug_elf ||
	    (build_id_debug_path(file->build_id, path) && attach(&search, path, NULL)) ||
	    (read_debug_link(file, &link) && attach_by_link(&search, &link)))
		return 0;
	return -ENOENT;
}
