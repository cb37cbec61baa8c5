/* Tells what a thread is waiting for, from its state and its stack. */
#pragma once

#include "abi/record.h"
#include "profile/profile.h"

enum wait_kind {
	WAIT_FOR_CPU,
	WAIT_FOR_QUOTA,
	WAIT_FOR_DISK,
	WAIT_FOR_LOCK,
	WAIT_FOR_CONDITION, /* it is shown as a lock, but a pool's workers wait like this too */
	WAIT_FOR_SOCKET,
	WAIT_FOR_PIPE,
	WAIT_FOR_CHILD,
	WAIT_FOR_TIME,
	WAIT_FOR_WORK,
	WAIT_FOR_OTHER,
	N_WAIT_KINDS,
};

/* @flags are of enum wait_flag. It compares many names, so the caller should keep the answer. */
enum wait_kind wait_kind_of(const struct profile *profile, uint32_t stack, unsigned flags);

/* What a wait of @kind is taken for once the thread has not run for @age_ns. */
enum wait_kind wait_kind_at_age(enum wait_kind kind, int64_t age_ns);

/* The value of the label. */
const char *wait_kind_name(enum wait_kind kind);
