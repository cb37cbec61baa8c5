/* A finding's program and function, from the stacks before and during its symptom. */
#pragma once

#include "explain/explain.h"

/* @finding has its kind and its symptom. @model says how to ask for stacks. */
int gather_evidence(const struct explanation *explanation, const struct question *model,
		    struct finding *finding, struct error *error);
