/*
 * What a container is called, from the files of its engine. Those hold its environment too, so only
 * the namer parses them: see docs/security.md.
 */
#pragma once

#include "base/macro.h"

enum {
	CONTAINER_NAME_SIZE = 254, /* Kubernetes allows a pod 253 characters */
	MAX_ENGINE_FILE_BYTES = 8 * MIB,
};

/* The last two are both empty outside Kubernetes. */
struct container_names {
	char name[CONTAINER_NAME_SIZE];
	char pod[CONTAINER_NAME_SIZE];
	char namespace[CONTAINER_NAME_SIZE];
};

enum engine_format {
	ENGINE_CONTAINERD,	/* a bundle's config.json */
	ENGINE_CRI_O,		/* likewise */
	ENGINE_PODMAN,		/* the list of all that its storage holds */
	ENGINE_DOCKER,		/* config.v2.json */
	ENGINE_ROOTLESS_DOCKER, /* the same, but a user's file cannot claim a pod */
	ENGINE_KUBELET,		/* the name of the link to a log */
	N_ENGINE_FORMATS,
};

/* False unless @text has valid names for the container @id. Only then is @ret written. */
bool container_names_parse(enum engine_format format, const char *id, const char *text, size_t size,
			   struct container_names *ret);

/* Whether an engine would accept them. @names may be any bytes. */
bool container_names_are_valid(const struct container_names *names);
