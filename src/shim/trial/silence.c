/*
 * Other extensions are turned off by their own settings, which works in any load order and in
 * parallel workers. Their hooks are never bypassed: one may deny access, or be needed to run a
 * plan.
 */
#include "shim/trial/silence.h"

/* libpq.h would want these libraries' headers for struct Port, which we never touch. */
#undef ENABLE_GSS
#undef USE_OPENSSL

#include "libpq/libpq.h"

static const PQcommMethods *server_comm;
static PQcommMethods silent_comm;

/* client_min_messages does not hold back INFO. */
static int put_unless_notice(char type, const char *message, size_t length) {
    return type == 'N' ? 0 : server_comm->putmessage(type, message, length);
}

void silence_begin(void) {
    server_comm = PqCommMethods;
    silent_comm = *server_comm;
    silent_comm.putmessage = put_unless_notice;
    PqCommMethods = &silent_comm;
}

void silence_end(void) {
    PqCommMethods = server_comm;
}

void set_until_rollback(const char *name, const char *value) {
    if (GetConfigOption(name, true, false) != NULL)
        set_config_option(name, value, PGC_SUSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

void silence_statistics(void) {
    set_until_rollback("pg_stat_statements.track", "none");
    set_until_rollback("pg_stat_kcache.track", "none");
    set_until_rollback("pg_qualstats.enabled", "off");
    /* With -1 it would forget that it has sampled the user's statement. */
    set_until_rollback("auto_explain.log_min_duration", "2147483647");
    set_until_rollback("auto_explain.log_analyze", "off");
}

void silence_logs(void) {
    set_until_rollback("log_min_messages", "fatal");
    /* It would still number what it cannot log, and leave gaps. */
    set_until_rollback("pgaudit.log", "none");
    set_until_rollback("pgaudit.role", "");
}
