#include "cli/base/files.h"

#include "cli/base/failure.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <fmt/core.h>
#include <memory>
#include <system_error>

namespace margin::cli {
namespace {

struct CloseFile {
    void operator()(std::FILE *file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

[[noreturn]] void fail_to(std::string_view action, const std::string &path) {
    const std::string cause = std::generic_category().message(errno);
    throw Failure(fmt::format("could not {} \"{}\": {}", action, path, cause));
}

File open_file(const std::string &path, const char *mode) {
    File file(std::fopen(path.c_str(), mode));
    if (!file)
        fail_to("open", path);
    return file;
}

std::string read_all(std::FILE *file, const std::string &path) {
    std::string content;
    std::array<char, BUFSIZ> buffer{};
    while (const size_t length = std::fread(buffer.data(), 1, buffer.size(), file)) {
        const std::string_view chunk(buffer.data(), length);
        if (chunk.find('\0') != std::string_view::npos)
            throw Failure(
                fmt::format("\"{}\" contains a NUL byte: it is UTF-16, or not text", path),
                "Save it as UTF-8, or convert it: iconv -f UTF-16 -t UTF-8");
        content += chunk;
    }
    if (std::ferror(file) != 0)
        fail_to("read", path);
    return content;
}

void write_all(std::FILE *file, const std::string &path, std::string_view content) {
    if (std::fwrite(content.data(), 1, content.size(), file) != content.size() ||
        std::fflush(file) != 0)
        fail_to("write", path);
}

} // namespace

std::string read_sql_file(const std::string &path) {
    return path == "-" ? read_all(stdin, path) : read_all(open_file(path, "rb").get(), path);
}

void write_file(const std::string &path, std::string_view content) {
    write_all(open_file(path, "wb").get(), path, content);
}

void write_standard_output(std::string_view content) {
    write_all(stdout, "standard output", content);
}

} // namespace margin::cli
