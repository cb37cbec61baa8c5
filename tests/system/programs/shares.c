/* Work whose true shares are known. */
#include <linux/bpf.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "scene.h"

static int64_t period_ns; /* the second argument */

FUNCTION void sixty(void)
{
	burn(12);
}

FUNCTION void thirty(void)
{
	burn(6);
}

FUNCTION void tenth(void)
{
	burn(2);
}

FUNCTION void divided(void)
{
	for (int i = 0; i < 40; i++) {
		sixty();
		thirty();
		tenth();
	}
}

/* Which half of its period the clock is in. */
FUNCTION int half(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (now.tv_sec * 1000000000LL + now.tv_nsec) % period_ns >= period_ns / 2;
}

FUNCTION void early_half(void)
{
	while (half() == 0)
		;
}

FUNCTION void late_half(void)
{
	while (half() == 1)
		;
}

FUNCTION void periodic(void)
{
	REPEAT(3000, 20, (early_half(), late_half()));
}

/* In microseconds. */
static void print_charge(void)
{
	struct rusage usage;
	getrusage(RUSAGE_SELF, &usage);
	printf("%ld\n", (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 +
				usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

/* It sleeps half as much as it runs. */
FUNCTION void accounted(void)
{
	for (int i = 0; i < 30; i++) {
		burn(20);
		usleep(10000);
	}
	print_charge();
}

static int64_t monotonic_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Returns the nanoseconds that it ran, without the interruptions. */
FUNCTION int64_t nibble(void)
{
	int64_t ran_ns = 0;
	for (int64_t last_ns = monotonic_ns(), next_ns; ran_ns < 15000; last_ns = next_ns) {
		next_ns = monotonic_ns();
		ran_ns += next_ns - last_ns < 1000 ? next_ns - last_ns : 0;
	}
	return ran_ns;
}

/* Prints its own count of microseconds. The kernel's includes the way from a wake-up to the switch.
 */
FUNCTION void restless(void)
{
	int64_t ran_ns = 0;
	for (; ran_ns < 400000000; usleep(1))
		ran_ns += nibble();
	printf("%ld\n", ran_ns / 1000);
}

/* The kernel runs no sampling program while it copies a map's value. */
FUNCTION void bpf_busy(void)
{
	static char value[1 << 20];
	union bpf_attr map = { .map_type = BPF_MAP_TYPE_ARRAY,
			       .key_size = 4,
			       .value_size = sizeof(value),
			       .max_entries = 1 };
	union bpf_attr lookup = { .map_fd = syscall(SYS_bpf, BPF_MAP_CREATE, &map, sizeof(map)),
				  .key = (uintptr_t) & (uint32_t){ 0 },
				  .value = (uintptr_t)value };
	REPEAT(1500, 10, MUST(syscall(SYS_bpf, BPF_MAP_LOOKUP_ELEM, &lookup, sizeof(lookup)) == 0));
	print_charge();
}

/* A datagram to itself is received in a softirq, within its own send(). */
FUNCTION void sends(void)
{
	struct sockaddr_in self = { .sin_family = AF_INET,
				    .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t length = sizeof(self);
	int fd = socket(AF_INET, SOCK_DGRAM, 0);
	MUST(bind(fd, (struct sockaddr *)&self, length) == 0 &&
	     getsockname(fd, (struct sockaddr *)&self, &length) == 0 &&
	     connect(fd, (struct sockaddr *)&self, length) == 0);
	REPEAT(2 * BURN_MS, 1000, MUST(send(fd, "x", 1, 0) == 1));
}

int main(int argc, char **argv)
{
	period_ns = argc > 2 ? atoll(argv[2]) : 1;
	SCENE(divided);
	SCENE(periodic);
	SCENE(accounted);
	SCENE(restless);
	SCENE(bpf_busy);
	SCENE(sends);
	return 2;
}
