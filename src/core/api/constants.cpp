#include "border/constants.h"

#include "core/memory/constants.h"

size_t margin_drop_constants(char *packed) {
    return margin::drop_constants(packed);
}
