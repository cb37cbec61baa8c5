/* The findings and their graphs as one page, which needs no script and no network. */
#pragma once

#include "explain/explain.h"

/* The caller checks @out for errors. Returns 0 or -ENOMEM. */
int write_explanation_page(const struct explanation *explanation, const char *title, FILE *out);
