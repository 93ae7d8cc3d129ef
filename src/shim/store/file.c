#include "shim/store/file.h"

#include <sys/stat.h>
#include <unistd.h>

#include "storage/fd.h"
#include "utils/memutils.h"

void file_add_header(StringInfo file, uint32 server_major) {
    const int size = (int)margin_encode_header(server_major, NULL, 0);

    enlargeStringInfo(file, size);
    file->len += (int)margin_encode_header(server_major, file->data + file->len, size);
}

void file_add_record(StringInfo file, const MarginRecord *record) {
    size_t size;

    while (
        (size = margin_encode_record(record, file->data + file->len, file->maxlen - file->len)) >=
        (size_t)(file->maxlen - file->len))
        enlargeStringInfo(file, (int)size);
    file->len += (int)size;
}

static uint32 file_checksum(const char *bytes, size_t size) {
    pg_crc32c crc;

    INIT_CRC32C(crc);
    COMP_CRC32C(crc, bytes, size);
    FIN_CRC32C(crc);
    return crc;
}

static void note_failure(FileWriter *file) {
    file->error = file->error ?: errno ?: ENOSPC;
}

static void put(FileWriter *file, const void *bytes, size_t size) {
    errno = 0;
    if (file->error == 0 && fwrite(bytes, 1, size, file->stream) != size)
        note_failure(file);
}

void file_flush(FileWriter *file) {
    COMP_CRC32C(file->crc, file->pending->data, file->pending->len);
    put(file, file->pending->data, file->pending->len);
    resetStringInfo(file->pending);
}

static FileWriter open_temporary(const char *temporary, StringInfo pending) {
    FileWriter file = {pending, .stream = AllocateFile(temporary, PG_BINARY_W)};

    INIT_CRC32C(file.crc);
    if (file.stream == NULL)
        note_failure(&file);
    return file;
}

static void close_temporary(FileWriter *file) {
    file_flush(file);
    FIN_CRC32C(file->crc);
    put(file, &file->crc, sizeof file->crc);
    if (file->stream != NULL && FreeFile(file->stream) != 0)
        note_failure(file);
}

static bool put_in_place(const FileWriter *file, const char *temporary, const char *path,
                         int level) {
    errno = file->error;
    if (file->error != 0)
        ereport(level, errcode_for_file_access(),
                errmsg("pg_margin could not write file \"%s\": %m", temporary));

    const bool written = file->error == 0 && durable_rename(temporary, path, level) == 0;

    if (!written)
        unlink(temporary);
    return written;
}

bool file_write(const char *path, StringInfo contents, int level) {
    const char *temporary = psprintf("%s.tmp", path);
    FileWriter file = open_temporary(temporary, contents);

    close_temporary(&file);
    return put_in_place(&file, temporary, path, level);
}

bool file_write_encoded(const char *path, FileEncoder encode, uint32 *checksum, int level) {
    const char *temporary = psprintf("%s.tmp", path);
    FileWriter file = open_temporary(temporary, makeStringInfo());

    encode(&file);
    close_temporary(&file);
    if (*checksum != 0 && *checksum == file.crc && access(path, F_OK) == 0) {
        unlink(temporary);
        return true;
    }

    const bool written = put_in_place(&file, temporary, path, level);

    *checksum = written ? file.crc : 0;
    return written;
}

static FileContents read_stream(FILE *stream) {
    struct stat status;
    uint32 crc;

    if (stream == NULL || fstat(fileno(stream), &status) != 0)
        return (FileContents){.fault = psprintf("It cannot be read: %m.")};
    if (status.st_size < (off_t)sizeof crc || status.st_size > (off_t)MaxAllocSize)
        return (FileContents){.fault = "It is not a pg_margin file."};

    const size_t size = status.st_size - sizeof crc;
    char *bytes = palloc_extended(status.st_size, MCXT_ALLOC_NO_OOM);

    if (bytes == NULL || fread(bytes, status.st_size, 1, stream) != 1)
        return (FileContents){.fault = psprintf("It cannot be read: %m.")};
    memcpy(&crc, bytes + size, sizeof crc);
    return (FileContents){
        bytes, size, crc == file_checksum(bytes, size) ? NULL : "Its checksum does not match."};
}

FileContents file_read(const char *path) {
    FILE *stream = AllocateFile(path, PG_BINARY_R);

    if (stream == NULL && errno == ENOENT)
        return (FileContents){0};

    const FileContents contents = read_stream(stream);

    if (stream != NULL)
        FreeFile(stream);
    return contents;
}

void file_remove(const char *path) {
    if (access(path, F_OK) == 0)
        durable_unlink(path, LOG);
}
