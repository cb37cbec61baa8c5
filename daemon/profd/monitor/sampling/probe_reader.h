/* Finds a probe's sites in a child with no privileges, because the file may be anyone's. */
#pragma once

#include "object/probe_sites.h"

/* As probe_sites_find(), and -EBADMSG if the child fails. No other thread may exist yet. */
int probe_reader_find(int fd, const char *provider, const char *name, struct probe_sites *ret);
