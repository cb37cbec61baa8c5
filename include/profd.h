/* SPDX-License-Identifier: MIT */
/*
 * Tracepoints and per-thread labels for profd: see profd.h(3).
 *
 * There is no library behind this header. It allocates nothing, and registers no destructor and no
 * handler, so there is nothing that an exit or a dlclose could tear down under a running thread.
 * Names that end in an underscore are not for applications.
 */
#ifndef PROFD_H
#define PROFD_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define PROFD_MAX_LABELS 8
#define PROFD_MAX_KEY_LENGTH 31
#define PROFD_MAX_VALUE_LENGTH 95

#if defined(__linux__) && (defined(__x86_64__) || defined(__AARCH64EL__)) && defined(__LP64__) && \
	!defined(PROFD_DISABLE)

#include <sys/auxv.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A nop, and a note that describes it as a USDT probe. */
/* clang-format off */
#define PROFD_PROBE_(provider, name, arguments, ...)                                        \
	__asm__ __volatile__(                                                               \
		"770: nop\n"                                                                \
		".ifndef _.stapsdt.base\n"                                                  \
		".pushsection .stapsdt.base, \"aG\", @progbits, .stapsdt.base, comdat\n"    \
		".weak _.stapsdt.base\n"                                                    \
		".hidden _.stapsdt.base\n"                                                  \
		"_.stapsdt.base: .byte 0\n"                                                 \
		".popsection\n"                                                             \
		".endif\n"                                                                  \
		".pushsection .note.stapsdt, \"?\", @note\n"                                \
		".balign 4\n"                                                               \
		".long 8, 772f - 771f, 3\n"                                                 \
		".asciz \"stapsdt\"\n"                                                      \
		"771: .quad 770b, _.stapsdt.base, 0\n"                                      \
		".asciz \"" provider "\", \"" name "\", \"" arguments "\"\n"                \
		"772: .balign 4\n"                                                          \
		".popsection\n"                                                             \
		: : __VA_ARGS__)
/* clang-format on */

/* Counts @weight towards the event usdt:FILE:profd:NAME. @name is a string literal. */
#define profd_tracepoint(name, weight)                       \
	do {                                                 \
		uint64_t profd_weight_ = (weight);           \
		PROFD_PROBE1_("profd", name, profd_weight_); \
	} while (0)

/* profd reads this from outside, so the layout can never change. */
struct profd_label_ {
	char key[PROFD_MAX_KEY_LENGTH + 1];
	char value[PROFD_MAX_VALUE_LENGTH + 1]; /* empty in a free slot */
};

struct profd_labels_ {
	uint32_t magic;
	uint32_t n_slots;
	uint64_t owner;
	struct profd_label_ slots[PROFD_MAX_LABELS];
	int checks_base;
};

enum {
	PROFD_MAGIC_ = 0x6c627031,
	PROFD_TAG_ = 13,
	PROFD_ALIGNMENT_ = 16
};

/* Weak, so that all the files of a program, and the libraries that it links, share one. */
extern __thread struct profd_labels_ profd_labels_v1;
/* NOLINTNEXTLINE(misc-definitions-in-headers) */
__attribute__((weak, visibility("default"),
	       aligned(16))) __thread struct profd_labels_ profd_labels_v1;

/*
 * Each architecture gives PROFD_PROBE1_, PROFD_PROBE3_ and profd_own_labels_(). The arguments have
 * 64 bits, and go where a function's would.
 */
#ifdef __x86_64__

#define PROFD_PROBE1_(provider, name, a) PROFD_PROBE_(provider, name, "8@%%rdi", "D"(a))
#define PROFD_PROBE3_(provider, name, a, b, c) \
	PROFD_PROBE_(provider, name, "8@%%rdi 8@%%rsi 8@%%rdx", "D"(a), "S"(b), "d"(c))

static inline long profd_arch_prctl_(long request, uintptr_t argument)
{
	long result = 158; /* SYS_arch_prctl */
	__asm__ __volatile__("syscall"
			     : "+a"(result)
			     : "D"(request), "S"(argument)
			     : "rcx", "r11", "memory");
	return result;
}

/* profd finds the labels by the thread's GS base, unless the program has its own use for that. */
static inline __attribute__((cold)) void profd_publish_(struct profd_labels_ *labels)
{
	const long set_gs = 0x1001, get_gs = 0x1004;
	const unsigned long at_hwcap2 = 26, has_fsgsbase = 2;
	uintptr_t base = 0;
	__asm__ __volatile__("{movq %%fs:0, %0|mov %0, fs:0}" : "=r"(labels->owner));
	labels->magic = PROFD_MAGIC_;
	labels->checks_base = profd_arch_prctl_(get_gs, (uintptr_t)&base) == 0 &&
			      (!base || base % PROFD_ALIGNMENT_ == PROFD_TAG_) &&
			      profd_arch_prctl_(set_gs, (uintptr_t)labels + PROFD_TAG_) == 0 &&
			      (getauxval(at_hwcap2) & has_fsgsbase);
}

static inline struct profd_labels_ *profd_own_labels_(void)
{
	struct profd_labels_ *labels = &profd_labels_v1;
	uintptr_t wanted = (uintptr_t)labels + PROFD_TAG_, base = wanted;
	/* A plug-in with a copy of its own may have taken the base since. */
	if (labels->checks_base)
		__asm__ __volatile__("rdgsbase %0" : "=r"(base));
	if (__builtin_expect(!labels->magic || base != wanted, 0))
		profd_publish_(labels);
	return labels;
}

#else

/* The values come first, for a call within one could overwrite another's register. */
#define PROFD_PROBE1_(provider, name, a)                              \
	do {                                                          \
		uint64_t profd_a_ = (a);                              \
		register uint64_t profd_x0_ __asm__("x0") = profd_a_; \
		PROFD_PROBE_(provider, name, "8@x0", "r"(profd_x0_)); \
	} while (0)
#define PROFD_PROBE3_(provider, name, a, b, c)                                                 \
	do {                                                                                   \
		uint64_t profd_a_ = (a), profd_b_ = (b), profd_c_ = (c);                       \
		register uint64_t profd_x0_ __asm__("x0") = profd_a_;                          \
		register uint64_t profd_x1_ __asm__("x1") = profd_b_;                          \
		register uint64_t profd_x2_ __asm__("x2") = profd_c_;                          \
		PROFD_PROBE_(provider, name, "8@x0 8@x1 8@x2", "r"(profd_x0_), "r"(profd_x1_), \
			     "r"(profd_x2_));                                                  \
	} while (0)

static inline uint64_t profd_system_call_(uint64_t number, const void *argument)
{
	register uint64_t x0 __asm__("x0") = (uintptr_t)argument;
	register uint64_t x1 __asm__("x1") = 0;
	register uint64_t x8 __asm__("x8") = number;
	__asm__ __volatile__("svc 0" : "+r"(x0) : "r"(x1), "r"(x8) : "memory");
	return x0;
}

static inline __attribute__((cold)) void profd_publish_(struct profd_labels_ *labels)
{
	const uint64_t call_sleep = 101, call_process_id = 172, call_thread_id = 178;
	const long moment[2] = { 0, 10000 };
	labels->owner = profd_system_call_(call_thread_id, NULL);
	labels->magic = PROFD_MAGIC_;
	/* The kernel learns a main thread's thread pointer only when that leaves its CPU. */
	if (labels->owner == profd_system_call_(call_process_id, NULL))
		profd_system_call_(call_sleep, moment);
}

/* profd finds the labels by the second word at the thread pointer, which no C library uses. */
static inline struct profd_labels_ *profd_own_labels_(void)
{
	struct profd_labels_ *labels = &profd_labels_v1;
	if (__builtin_expect(!labels->magic, 0))
		profd_publish_(labels);
	/* Each time, for a plug-in may have a copy of its own. */
	((uintptr_t *)__builtin_thread_pointer())[1] = (uintptr_t)labels + PROFD_TAG_;
	return labels;
}

#endif

/*
 * Gives the calling thread the label @key, or takes it away if @value is NULL or empty. Both are
 * copied. Returns 0, or -1 if the key is empty or too long, or the thread has no room for more.
 */
static inline int profd_set_label(const char *key, const char *value)
{
	struct profd_labels_ *labels = profd_own_labels_();
	struct profd_label_ *end = labels->slots + labels->n_slots, *slot = labels->slots,
			    *spare = end;
	size_t key_size = strlen(key) + 1, length = value ? strlen(value) : 0;
	if (key_size == 1 || key_size > sizeof(slot->key))
		return -1;
	for (; slot < end && memcmp(slot->key, key, key_size) != 0; slot++)
		spare = slot->value[0] ? spare : slot;
	if (slot == end) {
		if (!length || spare == labels->slots + PROFD_MAX_LABELS)
			return length ? -1 : 0;
		slot = spare;
	}

	/* A sample may come between any two instructions, so the slot is free until it is whole. */
	slot->value[0] = '\0';
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	if (length) {
		length = length < PROFD_MAX_VALUE_LENGTH ? length : PROFD_MAX_VALUE_LENGTH;
		memcpy(slot->key, key, key_size);
		/* A compiler that knows a bound on the length would copy with a slow rep movs. */
		if (!__builtin_constant_p(length))
			__asm__("" : "+r"(length));
		memcpy(slot->value + 1, value + 1, length - 1);
		slot->value[length] = '\0';
		labels->n_slots += slot == end;
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
		slot->value[0] = value[0];
	}
	__asm__ __volatile__("" : : "r"(labels) : "memory");
	return 0;
}

/* Takes all the calling thread's labels away. */
static inline void profd_clear_labels(void)
{
	struct profd_labels_ *labels = &profd_labels_v1;
	labels->n_slots = 0;
	__asm__ __volatile__("" : : "r"(labels) : "memory");
}

#ifdef __cplusplus
}
#endif

#else

#define profd_tracepoint(name, weight) ((void)sizeof("" name), (void)(weight))

static inline int profd_set_label(const char *key, const char *value)
{
	(void)key;
	(void)value;
	return 0;
}

static inline void profd_clear_labels(void)
{
}

#endif
#endif
