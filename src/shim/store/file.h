/* Files that end in a CRC-32C and are replaced whole, and the records in them. */
#pragma once

#include "shim/base/compat.h"

#include "lib/stringinfo.h"
#include "port/pg_crc32c.h"

#include "border/store.h"

#define SERVER_MAJOR (PG_VERSION_NUM / 10000)

typedef struct FileContents {
    char *bytes; /* NULL if it is missing or cannot be read */
    size_t size;
    const char *fault; /* what is wrong with one that exists */
} FileContents;

/* A file on its way out. */
typedef struct FileWriter {
    StringInfo pending;
    pg_crc32c crc; /* of what has been flushed */
    FILE *stream;  /* NULL if it could not be opened */
    int error;     /* the first errno */
} FileWriter;

typedef void (*FileEncoder)(FileWriter *file);

void file_add_header(StringInfo file, uint32 server_major);
void file_add_record(StringInfo file, const MarginRecord *record);
/* Sends on what is pending. It may wait for the disk, so hold no lock on the store. */
void file_flush(FileWriter *file);

/* The old file stays whole until the new one is on disk. Reports a failure at this level. */
bool file_write(const char *path, StringInfo contents, int level);
/* The same, in pieces. checksum is the old file's, or 0, and becomes the new one's. If they are
 * equal, the old file stays and nothing is synced. */
bool file_write_encoded(const char *path, FileEncoder encode, uint32 *checksum, int level);
FileContents file_read(const char *path);
void file_remove(const char *path);
