#include "profd/reader/reader.h"

#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>

#include "managed/protocol.h"
#include "managed/reading.h"
#include "proc/maps.h"
#include "profd/log.h"
#include "profd/reader/privileges.h"

enum {
	MAX_ANSWER_S = 5, /* the worker gives up sooner */
	MAPS_BUFFER_BYTES = 16 * KIB,
};

static bool read_memory(UNUSED void *context, uint64_t address, void *bytes, size_t size)
{
	return pread(READER_MEMORY_FD, bytes, size, (off_t)address) == (ssize_t)size;
}

static uint64_t rewind_at_end(FILE *maps, uint64_t address)
{
	if (!address)
		rewind(maps);
	return address;
}

static uint64_t next_library(void *maps)
{
	return rewind_at_end(maps, maps_next_library(maps));
}

static uint64_t next_otel_context(void *maps)
{
	return rewind_at_end(maps, maps_next_otel_context(maps, &(size_t){ 0 }));
}

/* It can open nothing, and get no more memory. */
static int filter_system_calls(void)
{
	static const struct {
		int call, fd;
	} allowed[] = {
		{ SCMP_SYS(recvfrom), READER_SOCKET_FD },
		{ SCMP_SYS(sendto), READER_SOCKET_FD },
		{ SCMP_SYS(pread64), READER_MEMORY_FD },
		{ SCMP_SYS(read), READER_MAPS_FD },
		{ SCMP_SYS(lseek), READER_MAPS_FD },
		{ SCMP_SYS(setitimer), -1 },
		{ SCMP_SYS(exit_group), -1 },
	};
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(ENOSYS));
	int err = filter ? 0 : -ENOMEM;
	for (size_t i = 0; !err && i < ARRAY_SIZE(allowed); i++)
		err = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i].call, allowed[i].fd >= 0,
				       SCMP_A0(SCMP_CMP_EQ, allowed[i].fd, 0));
	return err ?: seccomp_load(filter);
}

static void set_alarm(time_t seconds)
{
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_sec = seconds }, NULL);
}

_Noreturn void reader_main(void)
{
	static char maps_buffer[MAPS_BUFFER_BYTES];
	static uint8_t
		message[sizeof(struct questions_head) + MAX_QUESTIONS * sizeof(struct question)];
	static uint8_t reply[MAX_REPLY_BYTES];
	prctl(PR_SET_NAME, "profd-reader");
	FILE *maps = fdopen(READER_MAPS_FD, "r");
	if (!maps) {
		log_message(READER_OPTION " is for profd's own use");
		_exit(EXIT_FAILURE);
	}
	setvbuf(maps, maps_buffer, _IOFBF, sizeof(maps_buffer));
	struct reading *reading = reading_new(
		&(struct reading_source){ read_memory, next_library, maps, next_otel_context });
	if (!reading || give_up_privileges() < 0 || filter_system_calls() < 0)
		_exit(EXIT_FAILURE);
	for (ssize_t size; (size = recv(READER_SOCKET_FD, message, sizeof(message), 0)) > 0;) {
		set_alarm(MAX_ANSWER_S);
		size = (ssize_t)reading_answer(reading, reader_over(message, size), reply);
		if (!size || send(READER_SOCKET_FD, reply, size, MSG_NOSIGNAL) < 0)
			break;
		set_alarm(0);
	}
	_exit(EXIT_SUCCESS);
}
