#include "shim/store/file.h"

#include <sys/stat.h>
#include <unistd.h>

#include "port/pg_crc32c.h"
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

uint32 file_checksum(const char *bytes, size_t size) {
    pg_crc32c crc;

    INIT_CRC32C(crc);
    COMP_CRC32C(crc, bytes, size);
    FIN_CRC32C(crc);
    return crc;
}

bool file_write(const char *path, StringInfo file, int level) {
    char *temporary = psprintf("%s.tmp", path);
    uint32 crc = file_checksum(file->data, file->len);

    appendBinaryStringInfo(file, (char *)&crc, sizeof crc);

    FILE *stream = AllocateFile(temporary, PG_BINARY_W);
    bool written = stream != NULL && fwrite(file->data, file->len, 1, stream) == 1;

    if (stream != NULL && FreeFile(stream) != 0)
        written = false;
    if (!written)
        ereport(level, errcode_for_file_access(),
                errmsg("pg_margin could not write file \"%s\": %m", temporary));
    written = written && durable_rename(temporary, path, level) == 0;
    if (!written)
        unlink(temporary);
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
