/* The memory of a process that publishes OpenTelemetry's contexts from a library. */
#pragma once

#include "image.h"
#include "managed/otel/protocol.h"
#include "managed/otel/thread_local.h"

/* A ProcessContext with two attributes of its resource, a schema and one key. */
#define OTEL_PAYLOAD                                                       \
	"\x0a\x2e"                                                         \
	"\x0a\x16\x0a\x0cservice.name\x12\x06\x0a\x04shop"                 \
	"\x0a\x14\x0a\x09host.name\x12\x07\x0a\x05other"                   \
	"\x12\x26\x0a\x1athreadlocal.schema_version\x12\x08\x0a\x06tls_v1" \
	"\x12\x2c\x0a\x1dthreadlocal.attribute_key_map\x12\x0b\x2a\x09\x0a\x07\x0a\x05route"

struct made_context {
	struct otel_header *header;
	Elf64_Rela *relocation;
	uint64_t *slots; /* that it has filled in */
};

/* The variable has a descriptor, and lies 64 bytes from the thread pointer. */
static inline struct made_context otel_image(struct image *image)
{
	image_init(image, RUNTIME_OTEL);
	image_export(image, "other", 0);
	image_export(image, "otel_thread_ctx_v1", 0);
	image->file.symbols[1].st_info = ELF64_ST_INFO(STB_GLOBAL, STT_TLS);
	struct made_context made = { image_take(image, sizeof(*made.header)),
				     image_take(image, sizeof(*made.relocation)),
				     image_take(image, 2 * sizeof(*made.slots)) };
	made.slots[1] = 64;
	*made.relocation = (Elf64_Rela){ image_address(image, made.slots) - IMAGE_ADDRESS,
					 .r_info = ELF64_R_INFO(1, thread_local_abi.descriptor) };
	image->file.dynamic[3] = (Elf64_Dyn){ DT_RELA, { image_address(image, made.relocation) } };
	image->file.dynamic[4] = (Elf64_Dyn){ DT_RELASZ, { sizeof(*made.relocation) } };
	*made.header = (struct otel_header){ OTEL_SIGNATURE, OTEL_VERSION, sizeof(OTEL_PAYLOAD) - 1,
					     1, image_text(image, OTEL_PAYLOAD) };
	image->otel_context = image_address(image, made.header);
	return made;
}
