/*
 * Names for PLT stubs. Linkers differ in the order and shape of their stubs, but each stub jumps
 * through a GOT slot, and the relocation of that slot says where to.
 */
#include "symbol/elf/symtab_build.h"

enum {
	MAX_PLT_BYTES = 4 * MIB, /* all sections together */
	SHORT_STUB_SIZE = 8,
	STUB_SIZE = 16,
};

#define PLT_SUFFIX "@plt"

struct stub {
	uint64_t slot;
	uint64_t start;
	uint64_t resolver; /* for an indirect function, which has no dynamic symbol */
	uint32_t symbol;
	uint32_t size;
};

struct plt {
	const struct image *image;
	bool is_i386;
	uint64_t got; /* what %ebx holds in position-independent i386 code */
	ARRAY(struct stub) stubs;
};

static bool accept(struct reader *code, const char *bytes)
{
	size_t size = strlen(bytes);
	if (reader_left(code) < size || memcmp(code->data + code->position, bytes, size) != 0)
		return false;
	code->position += size;
	return true;
}

/* The slot that the stub at @address jumps through, or 0. Leaves @code after the jump. */
static uint64_t decode_stub(const struct plt *plt, struct reader *code, uint64_t address)
{
	accept(code, plt->is_i386 ? "\xf3\x0f\x1e\xfb" : "\xf3\x0f\x1e\xfa"); /* endbr */
	if (accept(code, plt->is_i386 ? "\xb9" : "\x41\xbb")) /* mold: mov $index, %ecx or %r11d */
		reader_bytes(code, 4);
	accept(code, "\xf2"); /* bnd */

	uint64_t slot = 0;
	if (accept(code, "\xff\x25")) { /* jmp *slot, or jmp *slot(%rip) */
		slot = reader_int(code, 4);
		slot += plt->is_i386 ? 0 : address + code->position;
	} else if (plt->is_i386 && accept(code, "\xff\xa3")) { /* jmp *slot(%ebx) */
		slot = plt->got + reader_int(code, 4);
	}
	if (code->failed)
		return 0;
	return plt->is_i386 ? (uint32_t)slot : slot;
}

static int decode_section(struct plt *plt, const GElf_Shdr *section)
{
	struct cursor cursor;
	cursor_open(&cursor, &plt->image->source, section->sh_offset, section->sh_size);
	for (uint64_t offset = 0; offset < cursor.size;) {
		struct reader code = cursor_at(&cursor, offset, STUB_SIZE);
		struct stub stub = { .start = section->sh_addr + offset, .size = SHORT_STUB_SIZE };
		stub.slot = decode_stub(plt, &code, stub.start);
		if (stub.slot) {
			/* A short stub is padded by a nop, and a long one goes on to bind lazily.
			 */
			bool is_short = accept(&code, "\x66\x90") || accept(&code, "\x90") ||
					accept(&code, "\xcc\xcc");
			if (!is_short || code.position != SHORT_STUB_SIZE)
				stub.size = MIN(STUB_SIZE, code.size);
			if (ARRAY_PUSH(&plt->stubs, stub) < 0)
				return -ENOMEM;
		}
		offset += stub.size;
	}
	return 0;
}

static int decode_sections(struct plt *plt)
{
	Elf *elf = plt->image->file->elf;
	uint64_t budget = MAX_PLT_BYTES;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR) ||
		    header.sh_type == SHT_NOBITS || header.sh_size > budget)
			continue;
		const char *name = object_section_name(elf, &header);
		if (strncmp(name, ".plt", strlen(".plt")) != 0 && strcmp(name, ".iplt") != 0)
			continue;
		budget -= header.sh_size;
		int err = decode_section(plt, &header);
		if (err < 0)
			return err;
	}
	return 0;
}

static void match_relocation(void *context, const struct relocation *relocation)
{
	struct plt *plt = context;
	bool indirect = relocation->type == (plt->is_i386 ? R_386_IRELATIVE : R_X86_64_IRELATIVE);
	/* These two have the same numbers on i386. */
	if (!indirect && relocation->type != R_X86_64_JUMP_SLOT &&
	    relocation->type != R_X86_64_GLOB_DAT)
		return;
	size_t n = COUNT_UP_TO(&plt->stubs, slot, relocation->address);
	struct stub *stub = &plt->stubs.items[n ? n - 1 : 0];
	if (stub->slot != relocation->address || stub->resolver)
		return;
	if (!indirect)
		stub->symbol = relocation->symbol;
	else if (relocation->has_addend)
		stub->resolver = relocation->addend;
	else
		stub->resolver = image_uint(plt->image, stub->slot, plt->image->word_size) ?: 1;
}

static const char *target_name(const struct symtab *table, const struct image *image,
			       const struct stub *stub, char storage[MAX_SYMBOL_SIZE])
{
	if (stub->resolver) {
		const struct symtab_entry *entry = symtab_entry_at(table, stub->resolver);
		return entry ? name_store_get(&table->names, entry->name, storage) : NULL;
	}
	if (!stub->symbol)
		return NULL;
	uint64_t size = image->word_size == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
	uint64_t name = image_uint(image, image->dynamic[DT_SYMTAB] + stub->symbol * size, 4);
	if (name >= image->dynamic[DT_STRSZ])
		return NULL;
	struct file_range range = image_range(image, image->dynamic[DT_STRTAB] + name);
	storage[source_read(&image->source, range.offset, storage,
			    MIN(range.size, MAX_SYMBOL_SIZE - 1))] = '\0';
	return storage;
}

static int compare_slots(const void *a, const void *b)
{
	return COMPARE(((const struct stub *)a)->slot, ((const struct stub *)b)->slot);
}

static int name_stubs(struct symtab *table, struct plt *plt)
{
	qsort(plt->stubs.items, plt->stubs.n, sizeof(struct stub), compare_slots);
	image_visit_relocations(plt->image, match_relocation, plt);
	ARRAY_FOR_EACH(stub, &plt->stubs) {
		char storage[MAX_SYMBOL_SIZE], name[MAX_SYMBOL_SIZE];
		const char *target = target_name(table, plt->image, stub, storage);
		if (!target || !target[0])
			continue;
		snprintf(name, sizeof(name), "%.*s" PLT_SUFFIX,
			 (int)(sizeof(name) - sizeof(PLT_SUFFIX)), target);
		int err = symtab_add(table, stub->start, stub->size, name, 0);
		if (err < 0)
			return err;
	}
	return symtab_settle(table);
}

/* mold points %ebx at .got, where other linkers point it at .got.plt. */
static uint64_t find_got(const struct image *image)
{
	static const char *const got_first[] = { ".got", ".got.plt" };
	Elf *elf = image->file->elf;
	GElf_Shdr header;
	bool by_mold =
		object_find_section(elf, ".plt", &header) &&
		image_uint(image, header.sh_addr, 5) == 0x51fb1e0ff3; /* endbr32; push %ecx */
	if (!by_mold && image->dynamic[DT_PLTGOT])
		return image->dynamic[DT_PLTGOT];
	return object_find_section(elf, got_first[!by_mold], &header) ? header.sh_addr : 0;
}

int symtab_add_plt(struct symtab *table, const struct image *image)
{
	int machine = image->file->header.e_machine;
	if (machine != EM_X86_64 && machine != EM_386)
		return 0;
	struct plt plt = { .image = image, .is_i386 = machine == EM_386 };
	if (plt.is_i386)
		plt.got = find_got(image);
	int err = decode_sections(&plt);
	if (!err && plt.stubs.n)
		err = name_stubs(table, &plt);
	ARRAY_RELEASE(&plt.stubs);
	return err;
}
