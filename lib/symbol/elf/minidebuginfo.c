/* MiniDebugInfo: an xz-compressed ELF file, in a section, with the symbols that .dynsym lacks. */
#include <lzma.h>

#include "symbol/elf/symtab_build.h"

enum {
	MAX_UNPACKED_BYTES = 64 * MIB,
	MAX_DECODER_BYTES = 80 * MIB, /* "xz -9" needs 65 MiB, and touches only what it fills */
};

DEFINE_CLEANUP(lzma_stream *, lzma_end)

static int unpack(struct cursor *packed, byte_array *out)
{
	CLEANUP(lzma_end) lzma_stream *stream = &(lzma_stream)LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(stream, MAX_DECODER_BYTES, 0);
	while (status == LZMA_OK && out->n < MAX_UNPACKED_BYTES) {
		if (ARRAY_RESERVE(out, CURSOR_BUFFER_SIZE) < 0)
			return -ENOMEM;
		struct reader chunk = cursor_at(packed, stream->total_in, 1);
		stream->next_in = chunk.data;
		stream->avail_in = chunk.size;
		stream->next_out = out->items + out->n;
		stream->avail_out = CURSOR_BUFFER_SIZE;
		status = lzma_code(stream, LZMA_RUN);
		out->n = stream->total_out;
	}
	if (status == LZMA_MEM_ERROR)
		return -ENOMEM;
	return status == LZMA_STREAM_END ? 0 : -EBADMSG;
}

int symtab_add_minidebuginfo(struct symtab *table, const struct image *image)
{
	GElf_Shdr header;
	if (!object_find_section(image->file->elf, ".gnu_debugdata", &header))
		return 0;
	struct cursor packed;
	cursor_open(&packed, &image->source, header.sh_offset,
		    MIN(header.sh_size, MAX_UNPACKED_BYTES));

	CLEANUP(array) byte_array out = { 0 };
	int err = unpack(&packed, &out);
	if (!err && object_header_is_sane(out.items, out.n)) {
		struct byte_source source = { .memory = out.items, .memory_size = out.n };
		Elf *elf = elf_memory((char *)out.items, out.n);
		if (elf && gelf_getclass(elf) == gelf_getclass(image->file->elf))
			err = symtab_add_static(table, image, elf, &source);
		elf_end(elf);
	}
	return err == -ENOMEM ? err : 0;
}
