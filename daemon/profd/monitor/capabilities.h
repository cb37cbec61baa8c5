/* The monitor's capabilities, which profd(8) explains. They belong to a thread, not a process. */
#pragma once

#include <stdbool.h>

bool capability_is_held(int number);

/* For the main thread once BPF is loaded, and for all that it starts. */
int capabilities_keep_for_monitor(bool has_account);

/* For the opener. */
int capabilities_keep_for_files(void);

int capabilities_drop_all(void);
