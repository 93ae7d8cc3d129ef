/*
 * The border between the C shim and the C++ core is plain data and the calls over it.
 *
 * The core never calls back and never throws across it. A call that needs memory and gets none
 * says so in its result. Calls on records allocate nothing, so they may run under a lock.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define MARGIN_BEGIN_C extern "C" {
#define MARGIN_END_C }
#else
#define MARGIN_BEGIN_C
#define MARGIN_END_C
#endif
