/* Rescuing a run that overruns. The rescue itself is a check, with the purpose MARGIN_RESCUE. */
#pragma once

#include "border/check.h"

MARGIN_BEGIN_C

/* Only a probe pauses a run before this, so a shorter one costs no signal and no lock. */
#define MARGIN_FIRST_PAUSE_MS 2

/* One connection's record of a statement. A steady one is not made ready for a rescue. */
typedef struct MarginSteadiness {
    int32_t quick_calls;
} MarginSteadiness;

bool margin_is_steady(const MarginSteadiness *steadiness);
void margin_note_steadiness(MarginSteadiness *steadiness, double ms, bool has_new_statistics);

typedef struct MarginRescueTerms {
    MarginHindrance hindrance;
    double due_ms; /* how long the plan may run before a rescue begins */
    MarginSettings settings;
    MarginOccasion occasion;
} MarginRescueTerms;

MarginRescueTerms margin_rescue_terms(const MarginSettings *settings, const MarginCall *call,
                                      const MarginMemory *memory, const MarginRunning *running);

/* After each pause. The statement's own class pays for it, and a kindred one only learns. */
void margin_record_rescue(MarginClass *class_, const MarginCheckResult *result, double ran_ms,
                          bool is_own);

MARGIN_END_C
