/* Allocates known amounts. usage: allocates leak|family|stress|steps */
#include <malloc.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>
#include <string>
#include <thread>
#include <vector>

#define CHECK(condition) ((condition) ? (void)0 : abort())

constexpr size_t MB = 1000 * 1000;
constexpr size_t LARGE = 32 * MB; /* so large that it is always sampled, and at its own size */
static void *volatile last;

struct alignas(256) Wide {
	char bytes[LARGE];
};

extern "C" {

void leak(size_t megabytes)
{
	for (size_t i = 0; i < megabytes * 10; i++)
		last = malloc(MB / 10);
}

void churn(size_t megabytes)
{
	for (size_t i = 0; i < megabytes * 1000; i++)
		free(last = malloc(1000));
}

void *hold(void)
{
	return last = malloc(LARGE);
}

#define WAY(name, allocate, release)    \
	void name(bool keeps)           \
	{                               \
		auto *block = allocate; \
		last = block;           \
		if (!keeps)             \
			release;        \
	}

static void *with_posix_memalign(void)
{
	void *block;
	return posix_memalign(&block, 64, LARGE) ? nullptr : block;
}

WAY(by_malloc, malloc(LARGE), free(block))
WAY(by_calloc, calloc(LARGE / 4, 4), free(block))
WAY(by_realloc, realloc(last = malloc(1), LARGE), last = realloc(block, 0))
WAY(by_reallocarray, reallocarray(nullptr, 8, LARGE / 8), free(block))
WAY(by_memalign, memalign(64, LARGE), free(block))
WAY(by_aligned_alloc, aligned_alloc(64, LARGE), free(block))
WAY(by_posix_memalign, with_posix_memalign(), free(block))
WAY(by_valloc, valloc(LARGE), free(block))
WAY(by_pvalloc, pvalloc(LARGE), free(block))
WAY(by_new, operator new(LARGE), operator delete(block, LARGE))
WAY(by_new_array, new char[LARGE], delete[] block)
WAY(by_new_nothrow, new (std::nothrow) char[LARGE], delete[] block)
WAY(by_new_aligned, new Wide, delete block)

void family(void)
{
	for (auto way : { by_malloc, by_calloc, by_realloc, by_reallocarray, by_memalign,
			  by_aligned_alloc, by_posix_memalign, by_valloc, by_pvalloc, by_new,
			  by_new_array, by_new_nothrow, by_new_aligned }) {
		way(false);
		way(true);
	}
	/* Failures change nothing, and are reported as ever. */
	volatile size_t too_much = SIZE_MAX / 4;
	void *block = hold();
	CHECK(!(last = realloc(block, too_much)) && errno == ENOMEM);
	CHECK(!(last = reallocarray(nullptr, too_much, 8)));
	try {
		last = new char[too_much];
		abort();
	} catch (const std::bad_alloc &) {
	}
}

/* Threads swap blocks through shared slots, so most are freed by another than their maker. */
void shuffle(unsigned seed, int rounds)
{
	static std::atomic<size_t *> slots[4096];
	while (rounds--) {
		size_t size = sizeof(size_t) + rand_r(&seed) % 4000;
		auto *block = (size_t *)malloc(size);
		if (rounds % 4 == 0)
			block = (size_t *)realloc(block, size *= 2);
		*block = size;
		block = slots[rand_r(&seed) % 4096].exchange(block);
		CHECK(!block || malloc_usable_size(block) >= *block);
		free(block);
	}
	for (auto &slot : slots)
		free(slot.exchange(nullptr));
}

void stress(void)
{
	std::vector<std::thread> threads;
	for (unsigned i = 0; i < 64; i++)
		threads.emplace_back(shuffle, i, 10000);
	for (int i = 0, status; i < 20; i++) {
		if (fork() == 0) {
			churn(1);
			exit(0);
		}
		CHECK(wait(&status) > 0 && status == 0);
	}
	for (auto &thread : threads)
		thread.join();
	hold();
	/* These are still at it when the process exits. */
	for (int i = 0; i < 4; i++)
		std::thread(churn, 100000).detach();
}
}

int main(int argc, char **argv)
{
	std::string mode = argc > 1 ? argv[1] : "";
	if (mode == "leak") {
		churn(1000);
		leak(500);
	} else if (mode == "family") {
		family();
	} else if (mode == "stress") {
		stress();
	} else {
		void *block = hold();
		raise(SIGSTOP);
		free(block);
		raise(SIGSTOP);
		hold();
		hold();
	}
}
