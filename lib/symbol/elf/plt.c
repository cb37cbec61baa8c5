/*
 * Names for PLT stubs. Linkers differ in the order and shape of their stubs, but each stub jumps
 * through a GOT slot, and the relocation of that slot says where to.
 */
#include "symbol/elf/plt.h"

#include "symbol/elf/symtab_build.h"

enum {
	MAX_PLT_BYTES = 4 * MIB, /* all sections together */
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
	const struct plt_decoder *decoder;
	uint64_t got;
	ARRAY(struct stub) stubs;
};

static int decode_section(struct plt *plt, const GElf_Shdr *section)
{
	struct cursor cursor;
	cursor_open(&cursor, &plt->image->source, section->sh_offset, section->sh_size);
	for (uint64_t offset = 0; offset < cursor.size;) {
		struct stub stub = { .start = section->sh_addr + offset };
		stub.size = plt->decoder->decode(cursor_at(&cursor, offset, MAX_PLT_STUB_SIZE),
						 stub.start, plt->got, &stub.slot);
		if (stub.slot && ARRAY_PUSH(&plt->stubs, stub) < 0)
			return -ENOMEM;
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
	const struct elf_machine *machine = plt->image->machine;
	bool indirect = relocation->type == machine->indirect;
	if (!indirect && relocation->type != machine->jump_slot &&
	    relocation->type != machine->global_data)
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
	ARRAY_SORT(&plt->stubs, compare_slots);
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

int symtab_add_plt(struct symtab *table, const struct image *image)
{
	const struct plt_decoder *decoder =
		MACHINE_PART(plt_decoder, image->file->header.e_machine);
	if (!decoder)
		return 0;
	struct plt plt = { .image = image,
			   .decoder = decoder,
			   .got = decoder->find_got ? decoder->find_got(image) : 0 };
	int err = decode_sections(&plt);
	if (!err && plt.stubs.n)
		err = name_stubs(table, &plt);
	ARRAY_RELEASE(&plt.stubs);
	return err;
}
