/* Why some samples' stacks are poor, file by file. */
#pragma once

#include "profctl/doctor/findings.h"
#include "query/question.h"

/* @has_lines: source lines were looked up, so their lack means something. 0 or -ENOMEM. */
int judge_stacks(const struct answer *answer, bool has_lines, struct findings *findings);
