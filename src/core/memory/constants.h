// Takes the constants out of stored texts.
#pragma once

#include <cstddef>

namespace margin {

size_t drop_constants(char *packed);

} // namespace margin
