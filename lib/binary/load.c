#include "binary/load.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
	MAX_DEBUG_COPY_BYTES = 16 * MIB,
	STAT_BLOCK_BYTES = 512,
};

/* Every 64-bit process has the same one as we do. */
static int copy_own_vdso(void)
{
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	if (!header)
		return -ENOENT;
	CLEANUP(close) int fd = memfd_create("vdso", MFD_CLOEXEC);
	size_t size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
	return fd < 0 || pwrite(fd, header, size, 0) < 0 ? -errno : TAKE_FD(fd);
}

int file_open(struct file_finder *finder, const struct file_facts *known, bool keeps_any,
	      struct opened_file *ret)
{
	const struct request *request = &finder->request;
	bool is_vdso = request->kind == REQUEST_VDSO;
	CLEANUP(close)
	int fd = is_vdso && request->start > UINT32_MAX ? copy_own_vdso() : file_find(finder);
	struct opened_file file = { .fd = -1 };
	int err = fd < 0 ? fd : file_describe(finder->host, fd, &file.facts);
	if (err < 0)
		return err;
	if (is_vdso) {
		file.facts.written_ns = file.facts.changed_ns = 0;
		file.facts.may_be_held = true;
	}

	volatile uint64_t *busy = finder->host->begin_parsing(finder->host, file.facts.tag);
	if (!busy)
		return -EOWNERDEAD;
	err = file_identify(fd, known, &file.facts, file.identity);
	*busy = 0;
	if (err < 0)
		return err;
	if (file.facts.may_be_held || keeps_any)
		file.fd = TAKE_FD(fd);
	*ret = file;
	return 0;
}

struct debug_search {
	struct host *host;
	bool has_build_id;
	struct request request;
};

/* Copying is quicker than parsing. A checksum needs the whole file. */
static int open_debug_file(void *context, const char *path)
{
	struct debug_search *search = context;
	snprintf(search->request.path, sizeof(search->request.path), "%s", path);
	CLEANUP(close) int fd = search->host->open(search->host, &search->request);
	struct file_facts facts;
	if (fd < 0 || !search->has_build_id || file_describe(search->host, fd, &facts) < 0 ||
	    facts.may_be_held)
		return TAKE_FD(fd);
	int copy_fd = file_copy_tables(fd, MAX_DEBUG_COPY_BYTES);
	return copy_fd >= 0 ? copy_fd : TAKE_FD(fd);
}

static int read_tables(const struct file_finder *finder, int fd, struct loaded_file *loaded)
{
	CLEANUP(object_file_close) struct object_file *object = NULL;
	int err = object_file_open(fd, finder->request.path, &object);
	if (err < 0)
		return err;
	struct debug_search search = {
		finder->host,
		object->build_id[0],
		{ .kind = REQUEST_DEBUG_FILE, .lineage = finder->request.lineage },
	};
	object_file_find_debug(object, open_debug_file, &search);
	return unwind_table_load(object, &loaded->table) ?: runtimes_load(object, loaded->table, &loaded->runtimes) ?: symtab_load(object, &loaded->symbols);
}

static int check_contents(int fd, const struct file_facts *facts)
{
	struct file_facts now = { 0 };
	char identity[BUILD_ID_TEXT_SIZE];
	int err = file_identify(fd, NULL, &now, identity);
	return err ?: now.contents == facts->contents ? 0 : -ESTALE;
}

static int load_held(const struct file_finder *finder, int fd, const struct file_facts *facts,
		     struct loaded_file *loaded)
{
	int err = read_tables(finder, fd, loaded);
	struct file_version version;
	if (!err &&
	    (file_get_version(fd, &version) < 0 || file_versions_differ(version, facts->version)))
		return check_contents(fd, facts);
	return err;
}

/* Returns the memory that the copy still takes. */
static uint64_t keep_only_code(int fd, const struct unwind_table *table)
{
	uint64_t start = UINT64_MAX, end = 0;
	struct stat status = { 0 };
	fstat(fd, &status);
	for (size_t i = 0; i < table->n_segments; i++) {
		start = MIN(start, table->segments[i].file_offset);
		end = MAX(end, table->segments[i].file_offset + table->segments[i].size);
	}
	fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, (off_t)start);
	if (end < (uint64_t)status.st_size && ftruncate(fd, (off_t)end) < 0)
		return status.st_size;
	fstat(fd, &status);
	return status.st_blocks * STAT_BLOCK_BYTES;
}

static int load_copy(struct file_finder *finder, const struct file_facts *facts, bool with_code,
		     struct loaded_file *loaded)
{
	CLEANUP(close) int fd = file_copy(finder, facts, &with_code);
	int err = MIN(fd, 0) ?: check_contents(fd, facts) ?: read_tables(finder, fd, loaded);
	if (!err && with_code) {
		loaded->code_bytes = keep_only_code(fd, loaded->table);
		loaded->code_fd = TAKE_FD(fd);
	}
	return err;
}

int file_load(struct file_finder *finder, int fd, const struct file_facts *facts, bool with_code,
	      struct loaded_file *ret)
{
	volatile uint64_t *busy = finder->host->begin_parsing(finder->host, facts->tag);
	if (!busy)
		return -EOWNERDEAD;
	struct loaded_file loaded = { .code_fd = -1 };
	int err = fd >= 0 ? load_held(finder, fd, facts, &loaded)
			  : load_copy(finder, facts, with_code, &loaded);
	*busy = 0;
	if (err) {
		loaded_file_release(&loaded);
		return err;
	}
	loaded.table->tag = facts->tag;
	*ret = loaded;
	return 0;
}

void loaded_file_release(struct loaded_file *loaded)
{
	unwind_table_free(loaded->table);
	symtab_free(loaded->symbols);
	runtimes_release(&loaded->runtimes);
	close_cleanup(&loaded->code_fd);
}
