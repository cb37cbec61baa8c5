/* Which symptoms follow from which, so that one cause gives one finding. */
#pragma once

#include "explain/symptoms.h"

/*
 * Sorts @symptoms, the most important first, and gives each that follows from another its cause,
 * which has none itself. Those that are recurring still explain others, which then are usual too.
 */
void link_causes(const struct profile *names, symptom_list *symptoms);

/* Whether @symptom has no cause, and is worth telling of by itself. */
bool is_finding(const struct symptom *symptom);

/* That of its signal, unless it is a rise in CPU that kept other units from theirs. */
enum finding_kind kind_of_finding(const symptom_list *symptoms, const struct symptom *finding);
