#include "shim/store/entry.h"

Texts texts_unpack(const char *packed) {
    Texts texts;

    for (int i = 0; i < MARGIN_TEXTS; i++) {
        texts.of[i] = packed != NULL ? packed : "";
        if (packed != NULL)
            packed += strlen(packed) + 1;
    }
    return texts;
}

const char *texts_choice_reason(const Texts *texts, const MarginChoice *choice) {
    const char *where = margin_has_lapsed(choice) ? texts->of[MARGIN_TEXT_LAPSE] : "";

    return psprintf("%s%s%s", margin_choice_reason(choice), where[0] != '\0' ? "; " : "", where);
}

Size texts_bytes(const Texts *texts) {
    Size bytes = 0;

    for (int i = 0; i < MARGIN_TEXTS; i++)
        bytes += strlen(texts->of[i]) + 1;
    return bytes;
}

char *texts_pack(const Texts *texts) {
    char *packed = palloc(texts_bytes(texts));
    char *place = packed;

    for (int i = 0; i < MARGIN_TEXTS; i++)
        place = stpcpy(place, texts->of[i]) + 1;
    return packed;
}

bool store_filter_matches(const StoreFilter *filter, const MarginClassKey *key) {
    return (!OidIsValid(filter->userid) || filter->userid == key->userid) &&
           (!OidIsValid(filter->dbid) || filter->dbid == key->dbid) &&
           (!OidIsValid(filter->caller) || filter->caller == key->caller) &&
           (filter->queryid == 0 || filter->queryid == key->queryid);
}
