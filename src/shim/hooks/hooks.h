#pragma once

#include "shim/base/compat.h"

void parser_install_hooks(void);
void planner_install_hooks(void);
void executor_install_hooks(void);
void utility_install_hooks(void);
