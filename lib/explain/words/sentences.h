/* Findings as plain sentences, and the commands that show their evidence. The text is raw. */
#pragma once

#include "explain/explain.h"

/* Sets the text and the command of @finding. Returns 0 or -ENOMEM. */
int put_into_words(const struct explanation *explanation, struct finding *finding);

/* These add to the explanation's notes. */
void note_usual_work(struct explanation *explanation, const struct symptom *symptom);
void note_blind_spots(struct explanation *explanation);

struct coverage_text {
	char text[256];
};

/* The range, and how much of it profd saw. */
struct coverage_text coverage_text(const struct explanation *explanation);

/* What to say if there is no finding. */
const char *verdict_without_findings(const struct explanation *explanation);
