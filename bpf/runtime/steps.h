/* SPDX-License-Identifier: MIT OR GPL-2.0 */
/*
 * Lets one walker serve both the running task and another. For the running one, a step is a global
 * function, which the verifier checks only once. Linux 6.1 lets no such function take a task, so
 * for another the step's body, NAME_in(), is inlined.
 */
#pragma once

#include "core/channel.h"

#define STEP(target, name, ...) \
	((target).is_other ? name##_in((target), ##__VA_ARGS__) : name(__VA_ARGS__))

#define LOOP_CALLBACKS(name)                                             \
	static long name##_running(__u32 index, void *context)           \
	{                                                                \
		(void)index, (void)context;                              \
		return name(RUNNING_TASK);                               \
	}                                                                \
	static long name##_other(__u32 index, struct task_struct **task) \
	{                                                                \
		(void)index;                                             \
		return name(OTHER_TASK(*task));                          \
	}

/* Calls @name, which has LOOP_CALLBACKS(), until it returns 1 or has been called @n times. */
#define LOOP(target, n, name)                                       \
	do {                                                        \
		struct task_struct *looped_task = (target).task;    \
		if ((target).is_other)                              \
			bpf_loop(n, name##_other, &looped_task, 0); \
		else                                                \
			bpf_loop(n, name##_running, NULL, 0);       \
	} while (0)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types
#define ONE_VALUE_MAP(name, map_type, value_type) \
	struct {                                  \
		__uint(type, map_type);           \
		__uint(max_entries, 1);           \
		__type(key, __u32);               \
		__type(value, value_type);        \
	} name SEC(".maps")
// NOLINTEND(bugprone-macro-parentheses)

/* A walk of another task sleeps while its CPU takes samples, so it has memory of its own. */
#define WALKER_MAPS(name, value_type)                               \
	ONE_VALUE_MAP(name, BPF_MAP_TYPE_PERCPU_ARRAY, value_type); \
	ONE_VALUE_MAP(other_##name, BPF_MAP_TYPE_ARRAY, value_type)

#define WALKER_VALUE(target, name) \
	((target).is_other ? first_value(&other_##name) : first_value(&(name)))
