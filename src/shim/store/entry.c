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

Texts store_peek_texts(const Locked *locked) {
    const VariantEntry *entry = locked->variant;

    return texts_unpack(
        entry != NULL && entry->text_bytes > 0 ? dsa_get_address(text_area, entry->texts) : NULL);
}

bool store_filter_matches(const StoreFilter *filter, const MarginClassKey *key) {
    return (!OidIsValid(filter->userid) || filter->userid == key->userid) &&
           (!OidIsValid(filter->dbid) || filter->dbid == key->dbid) &&
           (filter->queryid == 0 || filter->queryid == key->queryid);
}
