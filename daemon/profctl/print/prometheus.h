/* The daemon's status in Prometheus's text format. */
#pragma once

#include <jansson.h>

/* Prints on stdout. With no @status, it says only that the daemon is down. */
void print_prometheus(const json_t *status);
