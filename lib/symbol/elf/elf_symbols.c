/* Names from ELF symbol tables, which are streamed: a huge one is never in memory whole. */
#include "symbol/elf/symtab_build.h"

enum {
	VERSION_HIDDEN = 0x8000,
	MAX_HASH_CHAIN = 4096,
};

struct symbol_source {
	const struct image *image;
	Elf *elf; /* for the sections that symbols refer to */
	const struct byte_source *bytes;
	struct file_range symbols, strings, versions;
	bool is_static;
};

static size_t symbol_size(const struct image *image)
{
	return image->word_size == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static bool read_symbol(const struct image *image, struct cursor *symbols, size_t index,
			GElf_Sym *ret)
{
	size_t size = symbol_size(image);
	struct reader entry = cursor_at(symbols, index * size, size);
	const void *bytes = reader_bytes(&entry, size);
	if (!bytes)
		return false;
	if (size == sizeof(*ret)) {
		memcpy(ret, bytes, sizeof(*ret));
		return true;
	}
	Elf32_Sym narrow;
	memcpy(&narrow, bytes, sizeof(narrow));
	*ret = (GElf_Sym){ .st_name = narrow.st_name,
			   .st_info = narrow.st_info,
			   .st_other = narrow.st_other,
			   .st_shndx = narrow.st_shndx,
			   .st_value = narrow.st_value,
			   .st_size = narrow.st_size };
	return true;
}

/* How much code there is from the symbol to the end of its section: 0 if it marks no code. */
static uint64_t code_left(const struct symbol_source *source, const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
	    symbol->st_shndx == SHN_UNDEF || symbol->st_shndx >= SHN_LORESERVE || !symbol->st_name)
		return 0;
	const GElf_Phdr *segment = image_code_segment(source->image, symbol->st_value);
	if (!segment)
		return 0;
	uint64_t left = segment->p_vaddr + segment->p_memsz - symbol->st_value;

	GElf_Shdr section;
	if ((symbol->st_size && type != STT_NOTYPE) ||
	    !gelf_getshdr(elf_getscn(source->elf, symbol->st_shndx), &section))
		return left;
	uint64_t skip = symbol->st_value - section.sh_addr;
	if (!(section.sh_flags & SHF_EXECINSTR) || skip >= section.sh_size)
		return 0;
	return MIN(left, section.sh_size - skip);
}

static uint32_t symbol_penalty(const GElf_Sym *symbol, uint16_t version)
{
	int binding = GELF_ST_BIND(symbol->st_info);
	return (symbol->st_size ? 0 : PENALTY_UNSIZED) |
	       (GELF_ST_TYPE(symbol->st_info) == STT_NOTYPE ? PENALTY_UNTYPED : 0) |
	       (version & VERSION_HIDDEN ? PENALTY_OLD_VERSION : 0) |
	       (binding == STB_LOCAL ? PENALTY_LOCAL : 0) |
	       (binding == STB_WEAK ? PENALTY_WEAK : 0);
}

static uint32_t name_penalty(const char *name, size_t length)
{
	/* The vDSO's other name for a function is libc's too, and would hide which is which. */
	static const char vdso[] = "__vdso_";
	if (length >= sizeof(vdso) && memcmp(name, vdso, strlen(vdso)) == 0)
		return length;
	size_t n = 0;
	while (n < MIN(length, 7) && name[n] == '_')
		n++;
	return n * PENALTY_UNDERSCORE + length;
}

static int begin_source_file(struct symtab *table, struct cursor *strings, const GElf_Sym *symbol)
{
	struct reader text = cursor_at(strings, symbol->st_name, NAME_MAX);
	const char *name = text.size ? (const char *)text.data : "";
	return namesakes_begin_source(&table->namesakes, name, strnlen(name, text.size));
}

static bool is_mark(const struct image *image, struct cursor *strings, const GElf_Sym *symbol)
{
	if (!image->machine || !image->machine->marks_code ||
	    GELF_ST_TYPE(symbol->st_info) != STT_NOTYPE)
		return false;
	struct reader name = cursor_at(strings, symbol->st_name, 1);
	return reader_uint(&name, 1) == '$';
}

/* Appends entries whose names are still offsets into the file's string table. */
static int collect(struct symtab *table, const struct symbol_source *source)
{
	struct cursor symbols, versions, strings;
	cursor_open(&strings, source->bytes, source->strings.offset, source->strings.size);
	cursor_open(&symbols, source->bytes, source->symbols.offset, source->symbols.size);
	cursor_open(&versions, source->bytes, source->versions.offset, source->versions.size);

	bool lists_locals = false;
	GElf_Sym symbol;
	for (size_t i = 0;
	     table->entries.n < MAX_SYMBOLS && read_symbol(source->image, &symbols, i, &symbol);
	     i++) {
		if (GELF_ST_TYPE(symbol.st_info) == STT_FILE &&
		    begin_source_file(table, &strings, &symbol) < 0)
			return -ENOMEM;
		uint64_t left = MIN(code_left(source, &symbol), UINT32_MAX);
		if (!left || symbol.st_size > left || symbol.st_value - table->base > UINT32_MAX)
			continue;
		if (is_mark(source->image, &strings, &symbol))
			continue;
		/* A hidden symbol is global in its object, so it outlives "ld -x". */
		bool is_local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL &&
				GELF_ST_VISIBILITY(symbol.st_other) == STV_DEFAULT;
		lists_locals |= is_local;
		const struct symtab_entry *known = symtab_entry_at(table, symbol.st_value);
		if (known && !(known->penalty & PENALTY_UNSIZED))
			continue;

		struct reader version = cursor_at(&versions, 2 * i, 2);
		struct symtab_entry entry = {
			.start = symbol.st_value - table->base,
			.size = symbol.st_size ?: left,
			.name = symbol.st_name,
			.penalty = symbol_penalty(&symbol, reader_uint(&version, 2)),
		};
		if (ARRAY_PUSH(&table->entries, entry) < 0 ||
		    (is_local && namesakes_add_local(&table->namesakes, entry.start) < 0))
			return -ENOMEM;
	}

	if (!source->is_static || !lists_locals)
		for (size_t i = table->n_settled; i < table->entries.n; i++)
			if (table->entries.items[i].penalty & PENALTY_UNSIZED)
				table->entries.items[i].penalty |= PENALTY_PARTIAL_TABLE;
	return 0;
}

static int copy_names(struct symtab *table, const struct symbol_source *source)
{
	size_t n_new = table->entries.n - table->n_settled;
	if (!n_new)
		return 0;
	struct symtab_entry *entries = table->entries.items + table->n_settled;
	int err = symtab_sort(entries, n_new, offsetof(struct symtab_entry, name));
	if (err < 0)
		return err;

	struct cursor strings;
	cursor_open(&strings, source->bytes, source->strings.offset, source->strings.size);
	size_t n_kept = 0;
	for (size_t i = 0; i < n_new; i++) {
		struct symtab_entry entry = entries[i];
		struct reader text = cursor_at(&strings, entry.name, MAX_SYMBOL_SIZE);
		const char *name = (const char *)text.data;
		size_t length = strnlen(name, MIN(text.size, MAX_SYMBOL_SIZE - 1));
		const char *version = memchr(name, '@', length);
		if (version) {
			if (version + 1 < name + length && version[1] != '@')
				entry.penalty |= PENALTY_OLD_VERSION;
			length = version - name;
		}
		if (!length)
			continue;

		int id = name_store_add(&table->names, name, length);
		if (id == -E2BIG)
			break;
		if (id < 0 || namesakes_add_name(&table->namesakes, entry.start, name, length) < 0)
			return -ENOMEM;
		entry.name = id;
		entry.penalty += name_penalty(name, length);
		entries[n_kept++] = entry;
	}
	table->entries.n = table->n_settled + n_kept;
	return 0;
}

static int add_source(struct symtab *table, const struct symbol_source *source)
{
	int err = collect(table, source);
	err = err ?: copy_names(table, source);
	return err ?: symtab_settle(table);
}

static struct file_range section_range(const GElf_Shdr *header)
{
	return (struct file_range){ header->sh_offset, MIN(header->sh_size, MAX_SECTION_BYTES) };
}

static bool find_tables(struct symbol_source *source, uint32_t type)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(source->elf, section));) {
		GElf_Shdr symbols, strings;
		if (gelf_getshdr(section, &symbols) && symbols.sh_type == type &&
		    gelf_getshdr(elf_getscn(source->elf, symbols.sh_link), &strings) &&
		    strings.sh_type == SHT_STRTAB &&
		    !((symbols.sh_flags | strings.sh_flags) & SHF_COMPRESSED)) {
			source->symbols = section_range(&symbols);
			source->strings = section_range(&strings);
			return true;
		}
	}
	return false;
}

int symtab_add_static(struct symtab *table, const struct image *image, Elf *elf,
		      const struct byte_source *bytes)
{
	struct symbol_source source = {
		.image = image, .elf = elf, .bytes = bytes, .is_static = true
	};
	return find_tables(&source, SHT_SYMTAB) ? add_source(table, &source) : 0;
}

/* No tag gives the number of dynamic symbols, but the last one ends the last hash chain. */
static uint64_t count_dynamic_symbols(const struct image *image)
{
	if (image->dynamic[DT_HASH])
		return image_uint(image, image->dynamic[DT_HASH] + 4, 4);
	uint64_t header = image->gnu_hash_address;
	if (!header)
		return 0;
	uint64_t buckets_size = 4 * image_uint(image, header, 4);
	uint64_t first_hashed = image_uint(image, header + 4, 4);
	uint64_t buckets = header + 16 + image_uint(image, header + 8, 4) * image->word_size;

	struct file_range range = image_range(image, buckets);
	struct cursor cursor;
	cursor_open(&cursor, &image->source, range.offset, MIN(range.size, buckets_size));
	uint64_t last = 0;
	for (uint64_t offset = 0; offset < cursor.size; offset += 4) {
		struct reader bucket = cursor_at(&cursor, offset, 4);
		uint64_t index = reader_uint(&bucket, 4);
		last = MAX(last, index);
	}
	if (last < first_hashed)
		return first_hashed;
	for (int i = 0; i < MAX_HASH_CHAIN; i++, last++)
		if (image_uint(image, buckets + buckets_size + 4 * (last - first_hashed), 4) & 1)
			return last + 1;
	return 0;
}

int symtab_add_dynamic(struct symtab *table, const struct image *image)
{
	struct symbol_source source = {
		.image = image,
		.elf = image->file->elf,
		.bytes = &image->source,
		.versions = image_range(image, image->versions_address),
	};
	if (!find_tables(&source, SHT_DYNSYM)) {
		uint64_t size = count_dynamic_symbols(image) * symbol_size(image);
		source.symbols = image_range(image, image->dynamic[DT_SYMTAB]);
		source.symbols.size = MIN(source.symbols.size, size);
		source.strings = image_range(image, image->dynamic[DT_STRTAB]);
		source.strings.size = MIN(source.strings.size, image->dynamic[DT_STRSZ]);
	}
	return add_source(table, &source);
}
