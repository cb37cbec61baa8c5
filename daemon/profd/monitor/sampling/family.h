/* Starts the family of --pid with those that run already. From then on BPF keeps it, at each fork.
 */
#pragma once

#include "profd/settings.h"

/*
 * Marks @roots and their descendants in the map, whose program must be attached by now. *@ret has
 * a byte for each pid, stays current, and is for family_unmap(). Returns 0 or a negative errno.
 */
int family_map(int map_fd, const struct pid_list *roots, volatile uint8_t **ret);
void family_unmap(volatile uint8_t *family);
