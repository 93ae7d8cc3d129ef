#include "shim/store/disclosure.h"

#include "border/constants.h"
#include "shim/base/privileges.h"
#include "shim/base/settings.h"

static Texts without_constants(const Texts *texts) {
    char *packed = texts_pack(texts);

    margin_drop_constants(packed);
    return texts_unpack(packed);
}

Texts texts_to_show(const Texts *texts) {
    return may_see_constants() ? *texts : without_constants(texts);
}

Texts texts_to_save(const Texts *texts, bool were_saved_whole) {
    return settings.keep_constants == KEEP_EVERYWHERE || were_saved_whole
               ? *texts
               : without_constants(texts);
}

MarginClass class_to_save(const MarginClass *class_) {
    MarginClass saved = *class_;

    if (settings.keep_constants == KEEP_EVERYWHERE)
        return saved;
    memset(saved.recent, 0, sizeof saved.recent);
    saved.cure_variant = 0;
    for (int i = 0; i < MARGIN_BANDS; i++)
        saved.bands[i].sample = 0;
    return saved;
}

/* A key that comes from constants is odd. So what was found for the others stays in the views after
 * a restart, under a key that no call has. */
static uint64 key_to_save(const VariantEntry *entry) {
    return settings.keep_constants == KEEP_EVERYWHERE || entry->key.variant % 2 == 0 ||
                   entry->variant.choice.state != MARGIN_NO_CHOICE
               ? entry->key.variant
               : (uint64)entry->added_at * 2;
}

static uint64 variant_to_save(const Locked *locked, uint64 variant) {
    const MarginVariantKey key = {locked->class_->key, variant};
    const VariantEntry *entry = hash_search(variant_table, &key, HASH_FIND, NULL);

    return entry != NULL ? key_to_save(entry) : 0;
}

MarginClass locked_class_to_save(const Locked *locked) {
    const MarginClass *class_ = &locked->class_->class_;
    MarginClass saved = class_to_save(class_);

    for (int i = 0; i < MARGIN_BANDS; i++)
        saved.bands[i].sample = variant_to_save(locked, class_->bands[i].sample);
    saved.cure_variant = variant_to_save(locked, class_->cure_variant);
    return saved;
}

MarginRecord locked_variant_to_save(const Locked *locked) {
    const VariantEntry *entry = locked->variant;
    const Texts stored = store_locked_texts(locked);
    const Texts texts = texts_to_save(&stored, store_saves_constants(entry));
    MarginRecord record = {MARGIN_VARIANT_RECORD,
                           {entry->key.class_, key_to_save(entry)},
                           {.variant = entry->variant}};

    if (record.key.variant != entry->key.variant)
        record.as.variant.constants = 0;
    memcpy(record.texts, texts.of, sizeof record.texts);
    return record;
}
