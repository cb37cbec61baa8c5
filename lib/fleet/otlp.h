/* OTLP over HTTP, for OpenTelemetry's collector or any other server that takes profiles. */
#pragma once

#include "fleet/batch.h"

extern const struct series_protocol otlp_protocol;
