#include "shim/store/hours.h"

#include "utils/timestamp.h"

void hours_add(TimestampTz at, const MarginSavings *before, const MarginSavings *after) {
    Hours *hours = &shared()->hours;

    SpinLockAcquire(&hours->mutex);
    margin_add_to_hour(hours->all, at, before, after);
    SpinLockRelease(&hours->mutex);
}

int hours_read(MarginHour out[MARGIN_HOURS]) {
    Hours *hours = &shared()->hours;
    const TimestampTz now = GetCurrentTimestamp();
    int count = 0;

    for (int i = 0; i < MARGIN_HOURS; i++) {
        SpinLockAcquire(&hours->mutex);
        out[count] = hours->all[i];
        SpinLockRelease(&hours->mutex);
        count += margin_hour_is_recent(&out[count], now);
    }
    return count;
}

void hours_reset(void) {
    Hours *hours = &shared()->hours;

    SpinLockAcquire(&hours->mutex);
    memset(hours->all, 0, sizeof hours->all);
    SpinLockRelease(&hours->mutex);
}

void hours_encode(FileWriter *file) {
    MarginHour all[MARGIN_HOURS];
    const int count = hours_read(all);

    for (int i = 0; i < count; i++)
        file_add_record(file->pending, &(MarginRecord){MARGIN_HOUR_RECORD, .as.hour = all[i]});
    file_flush(file);
}

void hours_load(const MarginHour *hour) {
    hours_add(hour->start, &(MarginSavings){0}, &hour->savings);
}
