/* Keeps profd off the kernels that it must not sample on, and says what one lacks. */
#pragma once

#include "base/macro.h"

/* Logs why the running kernel will not do. It is quick if that is safe, and then asks no more. */
int kernel_check(bool allow_unsafe);

/* Logs what it lacks of the features that sampling needs. It is slow, so it is for after a failure.
 */
int kernel_check_features(void);
