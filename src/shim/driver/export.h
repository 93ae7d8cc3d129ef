/* A stored statement by name, as JSON. docs/reference.md gives the format, which import.h reads. */
#pragma once

#include "shim/store/store.h"

/* Each returns NULL if the statement cannot be repeated elsewhere. */
char *export_statement(const Texts *texts, const char *role);
/* The statement's fields, and those of its plan. */
char *export_verdict(const Stored *stored, const char *role);
