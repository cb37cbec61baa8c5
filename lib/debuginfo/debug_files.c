#include "debuginfo/debug_files.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file_view.h"
#include "debuginfo/go/scopes.h"
#include "symbol/demangle.h"
#include "symbol/symtab.h"

enum {
	PROC_PATH_SIZE = sizeof("/proc/4294967295/root/fd/")
};

DEFINE_CLEANUP(Dwarf *, dwarf_end)

static const char *descriptor_path(int fd, char path[PROC_PATH_SIZE])
{
	snprintf(path, PROC_PATH_SIZE, "/proc/self/fd/%d", fd);
	return path;
}

int open_regular(void *root, const char *path)
{
	char full[PATH_MAX];
	if (snprintf(full, sizeof(full), "%s%s", (const char *)root, path) >= PATH_MAX)
		return -ENAMETOOLONG;
	CLEANUP(close) int handle = open(full, O_PATH | O_CLOEXEC);
	struct stat status;
	if (handle < 0 || fstat(handle, &status) < 0 || !S_ISREG(status.st_mode))
		return -ENOENT;
	int fd = open(descriptor_path(handle, full), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd < 0 ? -errno : fd;
}

/* What a file is sought for. */
enum contents {
	CONTENTS_NAMES,
	CONTENTS_DWARF,
	CONTENTS_GO_TABLE,
};

static bool has_section_for(Elf *elf, enum contents wanted)
{
	if (wanted == CONTENTS_NAMES)
		return object_find_section(elf, ".symtab", NULL);
	return object_find_section(elf, ".debug_info", NULL) ||
	       object_find_section(elf, ".zdebug_info", NULL);
}

/* If @path is the wanted file or its debug file, opens whichever of the two has the answers. */
static int open_candidate(const struct debug_request *request, enum contents wanted, char *root,
			  const char *path)
{
	CLEANUP(close) int fd = open_regular(root, path);
	CLEANUP(object_file_close) struct object_file *file = NULL;
	if (fd < 0 || object_file_open(fd, request->path, &file) < 0 ||
	    strcmp(file->identity, request->identity) != 0)
		return -ENOENT;
	if (wanted == CONTENTS_GO_TABLE)
		return has_go_table(file) ? TAKE_FD(fd) : -ENOENT;
	/* The daemon has read the symbols of the file itself, which is the one with the code. */
	if (has_section_for(file->elf, wanted) &&
	    !(wanted == CONTENTS_NAMES && object_find_section(file->elf, ".text", NULL)))
		return TAKE_FD(fd);
	if (object_file_find_debug(file, open_regular, root) == 0 &&
	    has_section_for(file->debug_elf, wanted))
		return TAKE_FD(file->debug_fd);
	return -ENOENT;
}

static int open_below(const struct debug_request *request, enum contents wanted, char *root)
{
	int fd = request->path[0] == '/' ? open_candidate(request, wanted, root, request->path)
					 : -ENOENT;
	char path[PATH_MAX];
	if (fd < 0 && build_id_debug_path(request->identity, path))
		fd = open_candidate(request, wanted, root, path);
	return fd;
}

/* Leaves in @root the directory below which the file was found. */
static int open_debug_file(const struct debug_request *request, enum contents wanted,
			   char root[PROC_PATH_SIZE])
{
	root[0] = '\0';
	int fd = open_below(request, wanted, root);
	for (size_t i = 0; fd < 0 && i < MAX_DOWNLOADS && request->downloads[i]; i++)
		fd = open_candidate(request, wanted, root, request->downloads[i]);
	if (fd >= 0 || !request->pid)
		return fd;

	/* A live process still reaches its container's files, and its own if that was deleted. */
	char program[PROC_PATH_SIZE];
	snprintf(program, sizeof(program), "/proc/%u/exe", request->pid);
	fd = open_candidate(request, wanted, root, program);
	if (fd >= 0)
		return fd;
	snprintf(root, PROC_PATH_SIZE, "/proc/%u/root", request->pid);
	return open_below(request, wanted, root);
}

static bool has_file_with(const struct debug_request *request, enum contents wanted)
{
	char root[PROC_PATH_SIZE];
	CLEANUP(close) int fd = open_debug_file(request, wanted, root);
	return fd >= 0;
}

bool has_debug_file(const struct debug_request *request)
{
	if (request->is_for_names)
		return has_file_with(request, CONTENTS_NAMES);
	return has_file_with(request, CONTENTS_DWARF) || has_file_with(request, CONTENTS_GO_TABLE);
}

/* The file that dwz moved shared entries to. libdw would take any file of the right name. */
struct supplement {
	char build_id[BUILD_ID_TEXT_SIZE];
	Dwarf *dwarf;
};

static bool try_supplement(struct supplement *supplement, char *root, const char *path)
{
	CLEANUP(close) int fd = open_regular(root, path);
	CLEANUP(dwarf_end) Dwarf *dwarf = fd < 0 ? NULL : dwarf_begin(fd, DWARF_C_READ);
	const void *bytes;
	ssize_t size = dwarf ? dwelf_elf_gnu_build_id(dwarf_getelf(dwarf), &bytes) : 0;
	char build_id[BUILD_ID_TEXT_SIZE];
	if (size <= 0)
		return false;
	build_id_to_text(bytes, size, build_id);
	/* libdw has mapped or read all that it needs, so the descriptor can go. */
	if (build_id[0] && strcmp(build_id, supplement->build_id) == 0)
		supplement->dwarf = TAKE(dwarf);
	return supplement->dwarf;
}

static bool find_supplement(struct supplement *supplement, const struct debug_request *request,
			    char *root, const char *own_path, const char *name)
{
	for (size_t i = 0; i < MAX_DOWNLOADS && request->downloads[i]; i++)
		if (try_supplement(supplement, "", request->downloads[i]))
			return true;
	char path[PATH_MAX];
	if (build_id_debug_path(supplement->build_id, path) &&
	    try_supplement(supplement, root, path))
		return true;
	if (name[0] == '/')
		return try_supplement(supplement, root, name);
	int length = (int)((strrchr(own_path, '/') ?: own_path) - own_path);
	return snprintf(path, sizeof(path), "%.*s/%s", length, own_path, name) < PATH_MAX &&
	       try_supplement(supplement, root, path);
}

static bool leads_to(const char *path, const struct statx *file)
{
	struct statx other;
	return statx(AT_FDCWD, path, 0, STATX_INO, &other) == 0 && other.stx_ino == file->stx_ino &&
	       other.stx_dev_major == file->stx_dev_major &&
	       other.stx_dev_minor == file->stx_dev_minor;
}

static bool read_real_path(int fd, char path[PATH_MAX])
{
	char link[PROC_PATH_SIZE];
	ssize_t length = readlink(descriptor_path(fd, link), path, PATH_MAX - 1);
	path[MAX(length, 0)] = '\0';
	return length >= 0;
}

static struct source_build describe_build(const struct debug_request *request, int fd)
{
	char path[PATH_MAX];
	struct statx file;
	if (!read_real_path(fd, path) ||
	    statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &file) < 0)
		return (struct source_build){ 0 };
	for (size_t i = 0; i < MAX_DOWNLOADS && request->downloads[i]; i++)
		if (leads_to(request->downloads[i], &file))
			return (struct source_build){ 0 };

	/* A copy may keep its first modification time, and a touch leaves its birth alone. */
	int64_t time_ns = MIN(file_time_ns(file.stx_mtime), file_time_ns(file.stx_ctime));
	if (file.stx_mask & STATX_BTIME && file.stx_btime.tv_sec)
		time_ns = MIN(time_ns, file_time_ns(file.stx_btime));
	return (struct source_build){ time_ns, !leads_to(path, &file) };
}

static int add_name(struct source_map *map, const struct symtab *symbols, uint64_t address)
{
	struct symbol symbol;
	char scratch[MAX_NAME_SIZE];
	if (!symtab_find(symbols, address, &symbol))
		return ARRAY_PUSH(&map->places, (struct source_place){ 0 });
	const char *shown = demangle(symbol.name, scratch);
	int name = string_table_add(&map->strings, shown, strlen(shown));
	const char *source = symbol.source ?: "";
	int file = string_table_add(&map->strings, source, strlen(source));
	if (name < 0 || file < 0 ||
	    ARRAY_PUSH(&map->places,
		       (struct source_place){ .scope = map->scopes.n, .position.file = file }) < 0)
		return -ENOMEM;
	return ARRAY_PUSH(&map->scopes, (struct source_scope){ .name = name });
}

static int read_names(const struct debug_request *request, struct source_map *map)
{
	char root[PROC_PATH_SIZE];
	CLEANUP(close) int fd = open_debug_file(request, CONTENTS_NAMES, root);
	if (fd < 0)
		return -ENOENT;
	CLEANUP(object_file_close) struct object_file *file = NULL;
	CLEANUP(symtab_free) struct symtab *symbols = NULL;
	int err = object_file_open(fd, request->path, &file) ?: symtab_load(file, &symbols);
	if (err < 0)
		return err == -ENOMEM ? err : -EBADMSG;
	err = source_map_prepare(map, 0);
	for (size_t i = 0; !err && i < request->addresses.n; i++)
		err = add_name(map, symbols, request->addresses.items[i]);
	return err;
}

static int read_go_table(const struct debug_request *request, struct source_map *map)
{
	char root[PROC_PATH_SIZE];
	CLEANUP(close) int fd = open_debug_file(request, CONTENTS_GO_TABLE, root);
	CLEANUP(object_file_close) struct object_file *file = NULL;
	if (fd < 0 || object_file_open(fd, request->path, &file) < 0)
		return -ENOENT;
	map->build = describe_build(request, fd);
	return source_map_fill_go(map, file, request->addresses);
}

/* Changes @missing if what is not found is another file than the requested one. */
static int read_dwarf(const struct debug_request *request, struct source_map *map,
		      char missing[BUILD_ID_TEXT_SIZE])
{
	char root[PROC_PATH_SIZE], path[PATH_MAX];
	CLEANUP(close) int fd = open_debug_file(request, CONTENTS_DWARF, root);
	if (fd < 0)
		return -ENOENT;
	CLEANUP(dwarf_end) Dwarf *shared = NULL;
	CLEANUP(dwarf_end) Dwarf *dwarf = dwarf_begin(fd, DWARF_C_READ);
	if (!dwarf || !read_real_path(fd, path))
		return -EBADMSG;

	const char *name;
	const void *build_id;
	ssize_t size = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &build_id);
	if (size < 0)
		return -EBADMSG;
	if (size > 0) {
		struct supplement supplement = { 0 };
		build_id_to_text(build_id, size, supplement.build_id);
		if (!find_supplement(&supplement, request, root, path, name)) {
			memcpy(missing, supplement.build_id, BUILD_ID_TEXT_SIZE);
			return -ENOENT;
		}
		shared = supplement.dwarf;
		dwarf_setalt(dwarf, shared);
	}
	map->build = describe_build(request, fd);
	return source_map_fill(map, dwarf, path, request->addresses);
}

static bool has_every_scope(const struct source_map *map)
{
	for (size_t i = 0; i < map->places.n; i++)
		if (!map->places.items[i].scope)
			return false;
	return true;
}

/* Go's table comes first, so that stripping changes nothing. DWARF adds a program's C. */
static int read_lines(const struct debug_request *request, struct source_map *map,
		      char missing[BUILD_ID_TEXT_SIZE])
{
	int err = read_go_table(request, map);
	if (err == -ENOENT || (!err && !has_every_scope(map)))
		return read_dwarf(request, map, missing);
	return err;
}

int read_debug_files(const struct debug_request *request, struct source_map *map,
		     char ret_missing[BUILD_ID_TEXT_SIZE])
{
	snprintf(ret_missing, BUILD_ID_TEXT_SIZE, "%s", request->identity);
	int err = request->is_for_names ? read_names(request, map)
					: read_lines(request, map, ret_missing);
	if (err != -ENOENT)
		ret_missing[0] = '\0';
	return err == -ENOENT && map->places.n ? 0 : err;
}
