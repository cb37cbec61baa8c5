/*
 * Publishes OpenTelemetry's process and thread contexts, as OTEP 4719 and OTEP 4947 lay down, and
 * works and waits under them until it is killed. SIGUSR1 makes it publish a change.
 *
 * -DLIBRARY gives only the thread-local variable, and -DHOST all else. usage: otel [LIBRARY]
 */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

void attach_record(void *record);

#ifndef HOST
#ifndef NEIGHBOUR_BYTES
#define NEIGHBOUR_BYTES 100
#endif
_Alignas(64) __thread char neighbour[NEIGHBOUR_BYTES] = { 1 };
__thread void *volatile otel_thread_ctx_v1;

void attach_record(void *record)
{
	otel_thread_ctx_v1 = record;
}
#endif

#ifndef LIBRARY
enum {
	SET_VMA = 0x53564d41,
	MAX_MESSAGE_BYTES = 1024,
};

struct message {
	size_t size;
	uint8_t bytes[MAX_MESSAGE_BYTES];
};

struct header {
	char signature[8];
	uint32_t version, payload_size;
	volatile uint64_t published_ns;
	const void *payload;
};

struct record {
	uint8_t trace_id[16], span_id[8];
	volatile uint8_t valid;
	uint8_t trace_flags;
	uint16_t size;
	uint8_t attributes[612];
};

static volatile sig_atomic_t is_changed;
static void (*attach)(void *record);

static uint64_t read_clock(clockid_t clock)
{
	struct timespec now;
	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static void put(struct message *message, unsigned field, const void *bytes, size_t size)
{
	message->bytes[message->size++] = field << 3 | 2;
	if (size >= 128)
		message->bytes[message->size++] = size | 128;
	message->bytes[message->size++] = size >= 128 ? size >> 7 : size;
	memcpy(message->bytes + message->size, bytes, size);
	message->size += size;
}

static struct message text(const char *string)
{
	struct message value = { 0 };
	put(&value, 1, string, strlen(string));
	return value;
}

static void put_pair(struct message *message, unsigned field, const char *key, struct message value)
{
	struct message pair = text(key);
	put(&pair, 2, value.bytes, value.size);
	put(message, field, pair.bytes, pair.size);
}

static struct message encode(int is_later)
{
	static const char *const keys[] = { "route", "unit", "tenant" };
	struct message context = { 0 }, resource = { 0 }, list = { 0 }, array = { 0 };
	put_pair(&resource, 1, "process.command_line", text("shop --password=secret"));
	put_pair(&resource, 1, "service.name", text("shop"));
	put_pair(&resource, 1, "service.version", text(is_later ? "2" : "1"));
	put(&context, 1, resource.bytes, resource.size);
	for (int i = 0; i < 2 + is_later; i++) {
		struct message key = text(keys[i]);
		put(&list, 1, key.bytes, key.size);
	}
	put(&array, 5, list.bytes, list.size);
	put_pair(&context, 2, "threadlocal.schema_version", text("tlsdesc_v1_dev"));
	put_pair(&context, 2, "threadlocal.attribute_key_map", array);
	return context;
}

static struct header *map_header(void)
{
	int fd = memfd_create("OTEL_CTX", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0 || ftruncate(fd, sizeof(struct header)) < 0)
		abort();
	struct header *header =
		mmap(NULL, sizeof(*header), PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
	if (header == MAP_FAILED || close(fd) < 0 ||
	    madvise(header, sizeof(*header), MADV_DONTFORK) < 0)
		abort();
	memcpy(header->signature, "OTEL_CTX", sizeof(header->signature));
	header->version = 2;
	return header;
}

static void publish(struct header *header, int is_later)
{
	static struct message payloads[2];
	payloads[is_later] = encode(is_later);
	header->published_ns = 0;
	atomic_thread_fence(memory_order_seq_cst);
	header->payload = payloads[is_later].bytes;
	header->payload_size = payloads[is_later].size;
	atomic_thread_fence(memory_order_seq_cst);
	header->published_ns = read_clock(CLOCK_BOOTTIME);
	prctl(SET_VMA, 0, header, sizeof(*header), "OTEL_CTX");
}

static void add_attribute(struct record *record, uint8_t key, const char *value)
{
	uint8_t *end = record->attributes + record->size;
	end[0] = key;
	end[1] = strlen(value);
	memcpy(end + 2, value, end[1]);
	record->size += 2 + end[1];
}

static struct record make_record(uint8_t id, const char *route)
{
	struct record record = { .trace_id = { 0xab, [15] = id },
				 .span_id = { 0xcd, [7] = id },
				 .valid = 1 };
	add_attribute(&record, 0, "/replaced");
	add_attribute(&record, 1, "forged.service");
	add_attribute(&record, 2, "acme");
	add_attribute(&record, 0, route);
	return record;
}

static void spin(uint64_t ns)
{
	for (uint64_t end = read_clock(CLOCK_THREAD_CPUTIME_ID) + ns;
	     read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)
		continue;
}

static void checkout(void)
{
	spin(700000);
	usleep(20000);
}

static void invalid(void)
{
	spin(400000);
}

static void detached(void)
{
	spin(400000);
}

static void *sleeper(void *unused)
{
	struct record record = make_record(2, "/sleep");
	attach(&record);
	for (;;)
		pause();
	return unused;
}

static void note_change(int number)
{
	is_changed = number;
}

int main(int argc, char **argv)
{
	signal(SIGUSR1, note_change);
	attach = (void (*)(void *))dlsym(argc > 1 ? dlopen(argv[1], RTLD_NOW) : RTLD_DEFAULT,
					 "attach_record");
	struct header *header = map_header();
	publish(header, 0);
	pthread_t thread;
	pthread_create(&thread, NULL, sleeper, NULL);
	for (struct record record = make_record(1, "/checkout");;) {
		if (is_changed) {
			is_changed = 0;
			publish(header, 1);
		}
		record.valid = 1;
		attach(&record);
		checkout();
		record.valid = 0;
		invalid();
		attach(NULL);
		detached();
	}
}
#endif
