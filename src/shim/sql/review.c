/* pg_margin_review: races flagged statements on request, and changes no plan. */
#include "shim/base/compat.h"

#include "access/xact.h"

#include "shim/base/privileges.h"
#include "shim/driver/inspect.h"
#include "shim/request/review.h"
#include "shim/sql/rows.h"
#include "shim/statement/sample.h"
#include "shim/store/disclosure.h"

/* A class's other constants seldom tell a different story. */
#define VARIANTS_OF_CLASS 3

/* Those that can be repeated come first. */
static int by_stake(const ListCell *left, const ListCell *right) {
    const Stored *one = lfirst(left);
    const Stored *other = lfirst(right);
    const double difference =
        margin_variant_stake_ms(&other->variant) - margin_variant_stake_ms(&one->variant);

    return sample_is_repeatable(&other->texts) - sample_is_repeatable(&one->texts)
               ?: (difference > 0) - (difference < 0);
}

static bool is_checked(const MarginVariant *variant) {
    return variant->finding.outcome != MARGIN_UNCHECKED;
}

static bool is_undecided(const MarginVariant *variant) {
    return variant->finding.outcome == MARGIN_UNDECIDED && variant->choice.state != MARGIN_PINNED;
}

/* Asked for by its query id, a statement is reviewed whatever its outcome. */
static List *to_review(uint64 queryid) {
    List *all = store_copy_if(&(StoreFilter){InvalidOid, MyDatabaseId, queryid},
                              queryid != 0 ? is_checked : is_undecided);
    List *chosen = NIL;
    ListCell *cell;

    list_sort(all, by_stake);
    foreach (cell, all) {
        const Stored *stored = lfirst(cell);
        int of_class = 0;
        ListCell *other;

        if (!may_act_as(stored->key.class_.userid))
            continue;
        foreach (other, chosen) {
            const Stored *earlier = lfirst(other);

            if (earlier->class_.id == stored->class_.id) /* a pin and its variant are one */
                of_class += earlier->key.variant == stored->key.variant ? VARIANTS_OF_CLASS : 1;
        }
        if (of_class < VARIANTS_OF_CLASS)
            chosen = lappend(chosen, lfirst(cell));
    }
    return chosen;
}

static const char *reason_of(const Review *review, const MarginFinding *before) {
    if (review->done)
        return margin_obstacle_text(review->finding.obstacle);
    if (review->error != NULL)
        return psprintf("%s: %s", margin_obstacle_text(review->obstacle), review->error);
    return margin_obstacle_text(review->obstacle ?: before->obstacle);
}

static Row review_row(const Stored *stored) {
    const Review review = review_variant(&stored->key, stored->variant.sight.shape, MARGIN_PROPOSE);
    const MarginFinding *finding = review.done ? &review.finding : &stored->variant.finding;
    const Texts texts = store_texts(
        review.done ? &(MarginVariantKey){stored->key.class_, stored->key.variant} : &stored->key);
    Row row = {0};

    row_bigint(&row, (int64)stored->key.class_.queryid, true);
    row_add(&row, ObjectIdGetDatum(stored->key.class_.userid), true);
    row_text(&row, texts_to_show(&stored->texts).of[MARGIN_TEXT_QUERY]);
    row_text(&row, margin_outcome_name(finding->outcome));
    row_text(&row, reason_of(&review, finding));
    row_text(&row, texts.of[MARGIN_TEXT_DIFFERENCE]);
    row_real(&row, finding->default_ms, finding->default_ms > 0);
    row_real(&row, finding->rival_ms, finding->rival_ms > 0);
    row_text(&row, texts.of[MARGIN_TEXT_HINT]);
    row_text(&row, texts.of[MARGIN_TEXT_ADVICE]);
    row_text(&row, texts.of[MARGIN_TEXT_CURE]);
    return row;
}

SQL_FUNCTION(pg_margin_review) {
    ListCell *cell;

    inspect_require_own_turn();
    if (IsolationIsSerializable())
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("cannot review statements in a serializable transaction"),
                errhint("Use another isolation level."));
    InitMaterializedSRF(fcinfo, 0);

    List *chosen = to_review(PG_ARGISNULL(0) ? 0 : PG_GETARG_INT64(0));

    foreach (cell, chosen) {
        Row row = review_row(lfirst(cell));

        row_emit(fcinfo, &row);
    }
    return 0;
}
