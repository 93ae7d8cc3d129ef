/* Files that end in a CRC-32C and are replaced whole, and the records in them. */
#pragma once

#include "shim/base/compat.h"

#include "lib/stringinfo.h"

#include "border/store.h"

#define SERVER_MAJOR (PG_VERSION_NUM / 10000)

typedef struct FileContents {
    char *bytes; /* NULL if it is missing or cannot be read */
    size_t size;
    const char *fault; /* what is wrong with one that exists */
} FileContents;

void file_add_header(StringInfo file, uint32 server_major);
void file_add_record(StringInfo file, const MarginRecord *record);
uint32 file_checksum(const char *bytes, size_t size);

/* The old file stays whole until the new one is on disk. Reports a failure at this level. */
bool file_write(const char *path, StringInfo file, int level);
FileContents file_read(const char *path);
void file_remove(const char *path);
