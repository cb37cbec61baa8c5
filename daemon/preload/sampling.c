#include "preload/sampling.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#include "profd.h"

#define PERIOD_VARIABLE "PROFD_HEAP_PERIOD"
#define NO_SLOT 0xffffffffU
#define RESERVED ((uintptr_t)1)

enum {
	DEFAULT_PERIOD = 512 * 1024,
	MAX_PERIOD = 1 << 30,
};

struct address_table sampled;
__thread size_t bytes_to_sample __attribute__((tls_model("initial-exec")));
static __thread uint64_t random_state __attribute__((tls_model("initial-exec")));
static uint64_t period = DEFAULT_PERIOD;

/* Each thread and each fork takes the next. */
static _Atomic uint64_t next_seed;

static uint64_t scramble(uint64_t bits)
{
	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
	return bits ^ bits >> 31;
}

static void count_fork(void)
{
	next_seed++;
}

/* Or else all the children of one parent would sample the same allocations. */
static void forget_draws(void)
{
	next_seed = scramble(next_seed);
	bytes_to_sample = 0;
}

void sampling_start(void)
{
	/* The kernel's random bytes. The C library makes secrets of them, so neither half is kept.
	 */
	uint64_t halves[2];
	memcpy(halves, (const void *)getauxval(AT_RANDOM), sizeof(halves));
	next_seed = scramble(halves[0]) ^ halves[1];

	const char *text = getenv(PERIOD_VARIABLE);
	uint64_t wanted = 0;
	for (; text && *text >= '0' && *text <= '9' && wanted <= MAX_PERIOD; text++)
		wanted = 10 * wanted + (*text - '0');
	if (text && !*text && wanted && wanted <= MAX_PERIOD)
		period = wanted;
}

__attribute__((constructor)) static void watch_forks(void)
{
	pthread_atfork(count_fork, NULL, forget_draws);
}

/* Exponential, by -ln(u) with u = m / 2^n, so that the process need not load libm. */
static size_t draw_gap(void)
{
	uint64_t bits = scramble(random_state += 0x9e3779b97f4a7c15) | 1;
	int n_zeros = __builtin_clzll(bits);
	double m = (double)(bits << n_zeros) / 0x1p63, z = (m - 1) / (m + 1), z2 = z * z;
	double ln_m = 2 * z * (1 + z2 * (1.0 / 3 + z2 * (1.0 / 5 + z2 * (1.0 / 7 + z2 / 9))));
	return (size_t)(((n_zeros + 1) * M_LN2 - ln_m) * (double)period) + 1;
}

static uint64_t claim_slot(const void *block)
{
	size_t bucket = bucket_of(block);
	for (size_t slot = bucket * SLOTS_PER_BUCKET; slot < (bucket + 1) * SLOTS_PER_BUCKET;
	     slot++) {
		uintptr_t empty = 0;
		if (atomic_compare_exchange_strong(&sampled.slots[slot], &empty,
						   (uintptr_t)block)) {
			sampled.n_used[bucket]++;
			return slot;
		}
	}
	return NO_SLOT;
}

__attribute__((noinline)) void sample_allocation(void *block, size_t size)
{
	if (!bytes_to_sample) {
		random_state = scramble(next_seed++) ^ (uintptr_t)&random_state << 16;
		size_t gap = draw_gap();
		if (size < gap) {
			bytes_to_sample = gap - size;
			return;
		}
	}
	/* It must differ from the last, which is how an outer call knows that this one counted. */
	size_t gap = draw_gap();
	bytes_to_sample = gap + (gap == bytes_to_sample);
	uint64_t slot = claim_slot(block);
	PROFD_PROBE3_("profd_heap", "allocate", slot, size, period);
}

_Atomic uintptr_t *reserve_slot(const void *block)
{
	_Atomic uintptr_t *slots = &sampled.slots[bucket_of(block) * SLOTS_PER_BUCKET];
	for (size_t i = 0; block && i < SLOTS_PER_BUCKET; i++) {
		/* No other thread may free this block, so none writes to its slot. */
		if (atomic_load_explicit(&slots[i], memory_order_relaxed) == (uintptr_t)block) {
			slots[i] = RESERVED;
			return &slots[i];
		}
	}
	return NULL;
}

__attribute__((noinline)) void release_slot(_Atomic uintptr_t *slot)
{
	uint64_t index = slot - sampled.slots;
	PROFD_PROBE1_("profd_heap", "release", index);
	/* Only now may another thread take the slot. */
	__asm__ volatile("" : : : "memory");
	sampled.n_used[index / SLOTS_PER_BUCKET]--;
	*slot = 0;
}

void restore_slot(_Atomic uintptr_t *slot, const void *block)
{
	*slot = (uintptr_t)block;
}
