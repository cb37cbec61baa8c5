/* A thread that has the BPF program go through the threads that are off their CPUs. */
#pragma once

enum scan_purpose {
	SCAN_FOR_UNSAMPLED, /* waits that have no sample, whenever there may be any */
	SCAN_BY_LOOKS,	    /* all waits, about once a second */
};

/* It runs for as long as the process, with descriptors of its own. */
int wait_scanner_start(int iterator_link_fd, int control_map_fd, enum scan_purpose purpose);
