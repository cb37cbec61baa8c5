/* Fills a source map. dwarf_getscopes() would walk a unit per address, and skip namespaces. */
#include <dwarf.h>
#include <stdarg.h>
#include <sys/stat.h>

#include "debuginfo/dwarf_lines.h"
#include "debuginfo/dwarf_names.h"
#include "debuginfo/source_map.h"
#include "object/object_file.h"

struct code_range {
	uint64_t start;
	uint64_t size;
};

struct walk {
	struct source_map *map;
	struct address_list addresses;
	const char *path;
	struct reader line_section;
	ARRAY(struct code_range) code;
	INTERNED(const void *) origins;
	ARRAY(uint32_t) origin_names;

	/* Of the current unit. */
	Dwarf_Files *files;
	const char *directory;
	uint32_t first_scope;
	size_t n_wanted;  /* addresses in its ranges that no earlier unit took... */
	size_t n_claimed; /* ...and those of them whose function is found */
	bool thorough;
};

/* A linker leaves the debug information of discarded code in place, at address 0 or thereabouts. */
static bool is_code(const struct walk *walk, uint64_t address)
{
	for (size_t i = 0; i < walk->code.n; i++)
		if (address - walk->code.items[i].start < walk->code.items[i].size)
			return true;
	return false;
}

static uint64_t number(Dwarf_Die *die, unsigned name, uint64_t otherwise)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value;
	return dwarf_formudata(dwarf_attr(die, name, &attribute), &value) == 0 ? value : otherwise;
}

static const char *string(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

static int add_string(struct walk *walk, const char *text)
{
	return string_table_add(&walk->map->strings, text, strnlen(text, PATH_MAX));
}

/* Returns the string for the unit's file number @file, or 0. */
static int add_file(struct walk *walk, uint64_t file)
{
	const char *name = dwarf_filesrc(walk->files, file, NULL, NULL);
	if (!name || strcmp(name, "???") == 0) /* libdw's file 0, before DWARF 5 */
		return 0;
	char path[PATH_MAX];
	const char *directory = walk->directory;
	if (name[0] != '/' && directory && directory[0] == '/') {
		snprintf(path, sizeof(path), "%s/%s", directory, name);
		name = path;
	}
	return add_string(walk, name);
}

static int add_position(struct walk *walk, uint64_t file, uint32_t line, uint32_t column,
			struct source_position *ret)
{
	int id = add_file(walk, file);
	if (id > 0)
		*ret = (struct source_position){ .file = id, .line = line, .column = column };
	return MIN(id, 0);
}

static int note_digest(void *context, uint64_t file, const uint8_t md5[MD5_SIZE])
{
	struct walk *walk = context;
	int id = add_file(walk, file);
	struct source_digest digest = { .file = id };
	memcpy(digest.md5, md5, MD5_SIZE);
	return id <= 0 ? id : INTERN(&walk->map->digests, &digest);
}

static int add_name(struct walk *walk, Dwarf_Die *die)
{
	Dwarf_Die origin = dwarf_function_origin(*die);
	const void *key = origin.addr;
	int index = INTERN(&walk->origins, &key);
	if (index < 0)
		return index;
	if ((size_t)index < walk->origin_names.n)
		return (int)walk->origin_names.items[index];
	char scratch[MAX_NAME_SIZE];
	int name = add_string(walk, dwarf_function_name(&origin, scratch));
	return name < 0 || ARRAY_PUSH(&walk->origin_names, name) < 0 ? -ENOMEM : name;
}

/* Counts the addresses in @die that belong to scope @from, and gives them to scope @to. */
static size_t move_addresses(struct walk *walk, Dwarf_Die *die, uint32_t from, uint32_t to)
{
	size_t n = 0;
	Dwarf_Addr base, start, end;
	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
		if (!is_code(walk, start))
			continue;
		for (size_t i = address_list_seek(walk->addresses, start);
		     i < walk->addresses.n && walk->addresses.items[i] < end; i++) {
			struct source_place *place = &walk->map->places.items[i];
			if (place->scope != from)
				continue;
			place->scope = to;
			n++;
		}
	}
	return n;
}

/* Or NULL. In elfutils 0.188, dwarf_decl_file() aborts on a split unit. */
static const char *declared_in(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Word index;
	Dwarf_Die unit;
	Dwarf_Files *files;
	if (dwarf_formudata(dwarf_attr_integrate(die, DW_AT_decl_file, &attribute), &index) != 0 ||
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL) != 0)
		return NULL;
	return dwarf_filesrc(files, index, NULL, NULL);
}

/* Returns the scope of a function or an inlined call, or 0 if it holds no address. */
static int enter(struct walk *walk, Dwarf_Die *die, uint32_t parent)
{
	int id = (int)walk->map->scopes.n;
	size_t n = move_addresses(walk, die, parent, id);
	if (!n)
		return 0;
	if (!parent)
		walk->n_claimed += n;
	int name = add_name(walk, die);
	int home = add_string(walk, basename(declared_in(die) ?: ""));
	struct source_scope scope = { .parent = parent, .name = name, .home = home };
	if (name < 0 || home < 0 ||
	    (parent && add_position(walk, number(die, DW_AT_call_file, UINT64_MAX),
				    number(die, DW_AT_call_line, 0),
				    number(die, DW_AT_call_column, 0), &scope.call) < 0))
		return -ENOMEM;
	return ARRAY_PUSH(&walk->map->scopes, scope) ?: id;
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is limited
static int visit_children(struct walk *walk, Dwarf_Die *parent, uint32_t scope, int depth)
{
	Dwarf_Die die;
	if (depth >= MAX_SCOPE_DEPTH || dwarf_child(parent, &die) != 0)
		return 0;
	do {
		int tag = dwarf_tag(&die), inner = 0;
		if (tag == DW_TAG_subprogram)
			inner = enter(walk, &die, 0);
		else if (tag == DW_TAG_inlined_subroutine && scope)
			inner = enter(walk, &die, scope);
		else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
			 tag == DW_TAG_catch_block)
			inner = (int)scope;
		if (inner < 0)
			return inner;
		if (inner || walk->thorough || tag == DW_TAG_namespace) {
			int err = visit_children(walk, &die, inner, depth + 1);
			if (err < 0)
				return err;
		}
	} while ((scope || walk->n_claimed < walk->n_wanted) && dwarf_siblingof(&die, &die) == 0);
	return 0;
}

static int note_row(void *context, const struct line_row *row)
{
	struct walk *walk = context;
	for (size_t i = address_list_seek(walk->addresses, row->start);
	     i < walk->addresses.n && walk->addresses.items[i] < row->end; i++) {
		struct source_place *place = &walk->map->places.items[i];
		/* Several units may describe one copy of a template: keep to the first. */
		if (place->position.file || (place->scope && place->scope < walk->first_scope) ||
		    !is_code(walk, row->sequence_start))
			continue;
		int err = add_position(walk, row->file, row->line, row->column, &place->position);
		if (err < 0)
			return err;
	}
	return 0;
}

PRINTF(1) static bool is_special_file(const char *format, ...)
{
	char path[PATH_MAX];
	va_list arguments;
	va_start(arguments, format);
	vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	struct stat status;
	return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

/* libdw opens a split unit's file by itself, and would wait on a FIFO or disturb a device. */
static bool leads_to_special_file(const struct walk *walk, Dwarf_Die *skeleton)
{
	const char *name = string(skeleton, DW_AT_dwo_name) ?: string(skeleton, DW_AT_GNU_dwo_name);
	const char *directory = walk->directory ?: ".", *own = walk->path;
	int length = (int)((strrchr(own, '/') ?: own) - own);
	if (is_special_file("%s.dwp", own))
		return true;
	if (!name || name[0] == '/')
		return name && is_special_file("%s", name);
	return is_special_file("%.*s/%s", length, own, name) ||
	       is_special_file("%.*s/%s/%s", directory[0] == '/' ? 0 : length, own, directory,
			       name);
}

/* The entry that holds the unit's functions: with -gsplit-dwarf it is in another file. */
static Dwarf_Die full_unit(const struct walk *walk, Dwarf_Die *unit, uint8_t type)
{
	Dwarf_Die split;
	if (type == DW_UT_skeleton && !leads_to_special_file(walk, unit) &&
	    dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) == 0 && split.addr)
		return split;
	return *unit;
}

static int visit_unit(struct walk *walk, Dwarf_Die *unit, uint8_t type)
{
	walk->n_wanted = move_addresses(walk, unit, 0, 0);
	if (!walk->n_wanted)
		return 0;
	walk->n_claimed = 0;
	walk->first_scope = walk->map->scopes.n;
	walk->directory = string(unit, DW_AT_comp_dir);
	if (dwarf_getsrcfiles(unit, &walk->files, NULL) != 0)
		walk->files = NULL;

	/* Few functions are defined within types or other functions, so those are searched last. */
	Dwarf_Die root = full_unit(walk, unit, type);
	walk->thorough = false;
	int err = visit_children(walk, &root, 0, 0);
	walk->thorough = true;
	if (!err && walk->n_claimed < walk->n_wanted)
		err = visit_children(walk, &root, 0, 0);

	struct reader lines = walk->line_section;
	reader_seek(&lines, number(unit, DW_AT_stmt_list, UINT64_MAX));
	return err ?: dwarf_lines_visit(lines, note_row, walk) ?: dwarf_lines_visit_digests(lines, note_digest, walk);
}

static int read_sections(struct walk *walk, Elf *elf)
{
	/* libdw has decompressed it in place. */
	Elf_Data *lines = elf_getdata(object_find_section(elf, ".debug_line", NULL)
					      ?: object_find_section(elf, ".zdebug_line", NULL),
				      NULL);
	if (lines && lines->d_buf)
		walk->line_section = reader_over(lines->d_buf, lines->d_size);

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR) &&
		    ARRAY_PUSH(&walk->code, (struct code_range){ header.sh_addr, header.sh_size }) <
			    0)
			return -ENOMEM;
	}
	return 0;
}

int source_map_fill(struct source_map *map, Dwarf *dwarf, const char *path,
		    struct address_list addresses)
{
	if (source_map_prepare(map, addresses.n) < 0)
		return -ENOMEM;

	struct walk walk = { .map = map, .addresses = addresses, .path = path };
	int err = read_sections(&walk, dwarf_getelf(dwarf));
	Dwarf_Die unit;
	uint8_t type;
	for (Dwarf_CU *cu = NULL;
	     !err && dwarf_get_units(dwarf, cu, &cu, NULL, &type, &unit, NULL) == 0;)
		if (type == DW_UT_compile || type == DW_UT_skeleton)
			err = visit_unit(&walk, &unit, type);

	ARRAY_RELEASE(&walk.code);
	INTERNED_RELEASE(&walk.origins);
	ARRAY_RELEASE(&walk.origin_names);
	return err;
}
