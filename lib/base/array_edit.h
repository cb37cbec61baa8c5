/* What is done to a whole array of array.h. */
#pragma once

#include "base/array.h"

/* For CLEANUP(array). Its first member is its items. */
#define array_cleanup free_cleanup

/* qsort() may not be given the NULL of an empty array. */
#define ARRAY_SORT(array, compare) \
	((array)->n ? qsort((array)->items, (array)->n, sizeof(*(array)->items), compare) : (void)0)
#define ARRAY_SORT_R(array, compare, context)                                                     \
	((array)->n                                                                               \
		 ? qsort_r((array)->items, (array)->n, sizeof(*(array)->items), compare, context) \
		 : (void)0)

/* Keeps, in order, each *@item for which @condition holds. */
#define ARRAY_KEEP_IF(item, array, condition)                     \
	do {                                                      \
		size_t n_kept = 0;                                \
		ARRAY_FOR_EACH(item, array)                       \
			if (condition)                            \
				(array)->items[n_kept++] = *item; \
		(array)->n = n_kept;                              \
	} while (0)
