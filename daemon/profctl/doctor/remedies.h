/* What a flaw in a stack means, and what mends it. */
#pragma once

#include "profctl/doctor/findings.h"
#include "profctl/doctor/process_runtimes.h"

/* A symptom is one of these, or the reason for which a stack was cut. */
#define SYMPTOM_UNNAMED "unnamed"
#define SYMPTOM_V8_INTERPRETER "interpreted-javascript"
#define SYMPTOM_GUESSED "guessed"
#define SYMPTOM_NO_LINES "no-lines"

/* What stands for the file of code that has none. */
#define NO_FILE "[anonymous]"

struct remedy {
	const char *symptom; /* a glob, as are the next two; NULL is any */
	const char *file;
	const char *runtime;
	enum level level;
	const char *effect; /* follows "12% of the stacks" */
	const char *cure;
};

/* Never NULL. */
const struct remedy *find_remedy(const char *symptom, const char *file, const char *runtime);
