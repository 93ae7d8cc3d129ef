#pragma once

#include "shim/base/compat.h"

const char *module_loaded_by(void);
