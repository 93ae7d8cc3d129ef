/* A stored statement by name, as JSON. docs/reference.md gives the format, which import.h reads. */
#pragma once

#include "shim/driver/replay.h"
#include "shim/store/store.h"

/* Whether it can be repeated elsewhere. */
bool export_has_text(const Texts *texts);

/* The statement with the settings that go with it elsewhere. */
Replay export_replay(const Texts *texts, Oid userid);

/* is_blank: its values have been taken out, so it is good only for its query id. */
char *export_statement(const Replay *statement, const char *role, bool is_blank);
/* The statement's fields, and those of its plan. NULL if it has no text. */
char *export_verdict(const Stored *stored, const char *role);
