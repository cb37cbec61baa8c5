/* A thread that has the BPF program look for waits without a sample, whenever there may be any. */
#pragma once

/* It runs for as long as the process, with descriptors of its own. */
int wait_scanner_start(int iterator_link_fd, int control_map_fd);
