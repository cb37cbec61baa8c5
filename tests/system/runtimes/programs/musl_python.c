/* Makes Debian's libpython run on musl, by supplying the functions that only glibc has. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// NOLINTBEGIN: the names and the signatures are glibc's
// clang-format off
#define PRINTING(call) va_list rest; va_start(rest, format); int n = call; va_end(rest); return n
#define ABSENT(name) int name(void) { errno = ENOSYS; return -1; }

int __printf_chk(int flag, const char *format, ...) { PRINTING(vprintf(format, rest)); }
int __fprintf_chk(FILE *file, int flag, const char *format, ...) { PRINTING(vfprintf(file, format, rest)); }
int __sprintf_chk(char *out, int flag, size_t room, const char *format, ...) { PRINTING(vsprintf(out, format, rest)); }
int __snprintf_chk(char *out, size_t size, int flag, size_t room, const char *format, ...) { PRINTING(vsnprintf(out, size, format, rest)); }
int __vfprintf_chk(FILE *file, int flag, const char *format, va_list rest) { return vfprintf(file, format, rest); }
int __vsnprintf_chk(char *out, size_t size, int flag, size_t room, const char *format, va_list rest) { return vsnprintf(out, size, format, rest); }
void *__memcpy_chk(void *out, const void *in, size_t size) { return memcpy(out, in, size); }
void *__memmove_chk(void *out, const void *in, size_t size) { return memmove(out, in, size); }
char *__strcpy_chk(char *out, const char *in) { return strcpy(out, in); }
char *__strncat_chk(char *out, const char *in, size_t size) { return strncat(out, in, size); }
char *__realpath_chk(const char *path, char *out) { return realpath(path, out); }
void __explicit_bzero_chk(void *out, size_t size) { explicit_bzero(out, size); }
long __fdelt_chk(long descriptor) { return descriptor / 64; }
long __sysconf(int name) { return sysconf(name); }
int __open64_2(const char *path, int flags) { return open(path, flags); }
int fcntl64(int descriptor, int command, long argument) { return fcntl(descriptor, command, argument); }
void arc4random_buf(void *out, size_t size) { getentropy(out, size); }
ABSENT(__sched_cpualloc) ABSENT(__sched_cpufree) ABSENT(__syslog_chk) ABSENT(close_range)
ABSENT(preadv64v2) ABSENT(pwritev64v2)
	// clang-format on

	/* Python gives a monotonic deadline, and musl takes one of the day. */
	int sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *deadline)
{
	struct timespec own, day;
	clock_gettime(clock, &own);
	clock_gettime(CLOCK_REALTIME, &day);
	long long ns = (deadline->tv_sec - own.tv_sec + day.tv_sec) * 1000000000LL +
		       deadline->tv_nsec - own.tv_nsec + day.tv_nsec;
	return sem_timedwait(semaphore, &(struct timespec){ ns / 1000000000, ns % 1000000000 });
}
// NOLINTEND

int Py_BytesMain(int argc, char **argv);

int main(int argc, char **argv)
{
	return Py_BytesMain(argc, argv);
}
