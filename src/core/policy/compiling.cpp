#include "core/policy/compiling.h"

#include "core/memory/bands.h"
#include "core/policy/schedule.h"

#include "border/pins.h"

namespace margin {

double compile_ms(const MarginClass &class_, uint32_t band) {
    const MarginBand *found = band != 0 ? find_band(class_, band) : nullptr;
    return found != nullptr ? found->compiled.compile_ms : 0;
}

// To have paid, the compiled code would have to be twice as fast.
bool was_mostly_compiling(double compile_ms, double total_ms) {
    return 2 * compile_ms > total_ms;
}

const MarginCompiled *compiled_in_vain(const MarginSettings &settings, const MarginMemory &memory,
                                       const MarginSight &planners) {
    const MarginBand *band = find_band(memory.class_, planners.band);
    const uint32_t shape = margin_choice_is_in_use(&settings, &memory.variant)
                               ? memory.variant.choice.outline.shape
                               : planners.shape;
    if (planners.jit_flags == 0 || band == nullptr || band->compiled.shape != shape)
        return nullptr;
    return was_mostly_compiling(band->compiled.compile_ms, band->compiled.total_ms)
               ? &band->compiled
               : nullptr;
}

extern "C" void margin_note_compiling(MarginClass *class_, const MarginExecution *execution) {
    if (execution->band == 0 || execution->ending == MARGIN_FAILED || execution->was_rescued ||
        (execution->compile_ms == 0 && compile_ms(*class_, execution->band) == 0))
        return;
    MarginCompiled &compiled = claim_band(*class_, execution->band).compiled;
    const auto ms = static_cast<float>(execution->ms);
    if (execution->compile_ms > 0)
        compiled = {execution->shape, static_cast<float>(execution->compile_ms), ms};
    else if (ms > compiled.total_ms) // it has become a plan that may be worth compiling
        compiled.total_ms = compiled.compile_ms + ms;
}

} // namespace margin
