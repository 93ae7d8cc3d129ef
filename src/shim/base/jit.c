#include "shim/base/jit.h"

#include "shim/base/scope.h"

/* A replay sets all that its statement had, whatever the source. */
bool jit_is_users_choice(void) {
    static const struct config_generic *setting;

    if (unlikely(setting == NULL))
        setting = compat_find_setting("jit");
    return jit_enabled && setting->source >= PGC_S_CLIENT && !scope.replaying;
}

double jit_generation_ms(const EState *estate) {
    return estate->es_jit != NULL
               ? INSTR_TIME_GET_MILLISEC(estate->es_jit->instr.generation_counter)
               : 0;
}

double jit_running_ms(const EState *estate) {
    if (estate->es_jit == NULL)
        return 0;

    const JitInstrumentation *times = &estate->es_jit->instr;

    return INSTR_TIME_GET_MILLISEC(times->inlining_counter) +
           INSTR_TIME_GET_MILLISEC(times->optimization_counter) +
           INSTR_TIME_GET_MILLISEC(times->emission_counter);
}
