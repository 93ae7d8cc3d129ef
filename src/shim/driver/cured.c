#include "shim/driver/cured.h"

#include "mb/pg_wchar.h"
#include "storage/sinval.h"

#include "shim/advice/cures.h"
#include "shim/trial/shield.h"

#define SLOTS 64

typedef struct Look {
    const MarginVariantKey *key;
    double usual_ms;
} Look;

static void look(void *argument) {
    const Look *at = argument;
    const Cure *applied = NULL;
    Locked locked;
    ListCell *cell;

    const MarginVariantKey pin_key = margin_pin_key(*at->key);

    foreach (cell, list_concat(cures_from_text(store_texts(at->key).of[MARGIN_TEXT_CURE_FACTS]),
                               cures_from_text(store_texts(&pin_key).of[MARGIN_TEXT_CURE_FACTS])))
        if (applied == NULL && cure_is_applied(lfirst(cell), at->key->class_.caller))
            applied = lfirst(cell);
    if (applied == NULL)
        return;

    const char *words = psprintf(
        "%s%s%s", applied->cause, OidIsValid(applied->table) ? " on " : "",
        OidIsValid(applied->table) ? get_rel_name(applied->table) ?: "a dropped table" : "");

    if (!store_lock(at->key, STORE_EXISTING, &locked))
        return;
    if (locked.class_->class_.cure_variant == at->key->variant) {
        MarginCured *cured = &locked.class_->watch.cured;

        locked.class_->class_.cure_variant = 0;
        *cured = (MarginCured){(float)at->usual_ms};
        memcpy(cured->cause, words,
               pg_mbcliplen(words, (int)strlen(words), sizeof cured->cause - 1));
    }
    store_unlock(&locked);
}

/* Each cure sends invalidations, or takes a new connection. */
void cured_look(const MarginVariantKey *key, double usual_ms) {
    static uint64 looked_at[SLOTS];
    uint64 *slot = &looked_at[key->class_.queryid % SLOTS];
    const uint64 now = key->class_.queryid + SharedInvalidMessageCounter;

    if (*slot == now)
        return;
    *slot = now;
    shield_run(look, &(Look){key, usual_ms});
}
