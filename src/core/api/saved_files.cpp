// The calls of border/store.h that read files.
#include "core/memory/saved_store.h"

#include <memory>

struct MarginFile : margin::SavedFile {};

MarginFile *margin_file_open(const char *bytes, size_t size, uint32_t server_major,
                             const char **fault) {
    try {
        auto file = std::make_unique<MarginFile>();
        *fault = file->open({bytes, size}, server_major);
        return *fault == nullptr ? file.release() : nullptr;
    } catch (...) {
        *fault = "There is not enough memory to read it.";
        return nullptr;
    }
}

bool margin_file_next(MarginFile *file, MarginRecord *out) {
    return file->next(*out);
}

void margin_file_close(MarginFile *file) {
    delete file;
}
