/* The reader: a confined process that reads one other's runtime for the worker. See
 * docs/security.md. */
#pragma once

#define READER_OPTION "--reader"

/* Those that it starts with. */
enum reader_descriptor {
	READER_SOCKET_FD = 3,
	READER_MEMORY_FD, /* /proc/PID/mem, for reading only */
	READER_MAPS_FD,
	N_READER_FDS,
};

/* It ends when the worker closes the socket. */
_Noreturn void reader_main(void);
