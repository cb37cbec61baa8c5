/* Which of the worker's confinements hold, as the daemon's status tells. */
#pragma once

#include "profctl/doctor/findings.h"

/* An older daemon does not tell, and then there is no finding. */
void judge_confinement(const json_t *status, struct findings *findings);
