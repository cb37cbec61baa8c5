/* The monitor's capabilities, which profd(8) explains. They belong to a thread, not a process. */
#pragma once

/* For the main thread once BPF is loaded, and for all that it starts. */
int capabilities_keep_for_monitor(void);

/* For a thread that only opens files. */
int capabilities_keep_for_files(void);
