#include "remote/registry/local_record.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "remote/registry/settings.h"
#include "server/random.h"
#include "server/text.h"

namespace idgen::registry {
namespace {

constexpr const char* kTemporaryFile = "pg_idgen.node.tmp";

// Empty if it cannot be read.
std::string_view read_small_file(const char* path, RecordText& text) {
    const int file = OpenTransientFile(path, O_RDONLY | PG_BINARY);
    if (file < 0) {
        return {};
    }
    const ssize_t length = read(file, text.data(), text.size());
    CloseTransientFile(file);
    return {text.data(), static_cast<std::size_t>(std::max<ssize_t>(length, 0))};
}

struct stat data_directory() {
    struct stat status {};
    if (stat(".", &status) != 0) {
        ereport(ERROR, errcode_for_file_access(), errmsg("could not stat the data directory: %m"));
    }
    return status;
}

}  // namespace

std::optional<LocalRecord> read_local_record() {
    RecordText text;
    return parse_local_record(read_small_file(kLocalRecordFile, text));
}

bool write_local_record(const LocalRecord& local) {
    RecordText buffer;
    const std::string_view text = format_local_record(local, buffer);
    const int file = OpenTransientFile(kTemporaryFile, O_WRONLY | O_CREAT | O_TRUNC | PG_BINARY);
    bool is_written = false;
    if (file >= 0) {
        errno = ENOSPC;  // what a short write means
        is_written = write(file, text.data(), text.size()) == static_cast<ssize_t>(text.size());
    }
    if (!is_written) {
        ereport(LOG, errcode_for_file_access(),
                errmsg("could not write file \"%s\": %m", kTemporaryFile));
    }
    if (file >= 0) {
        CloseTransientFile(file);
    }
    return is_written && durable_rename(kTemporaryFile, kLocalRecordFile, LOG) == 0;
}

void remove_local_record() {
    if (access(kLocalRecordFile, F_OK) == 0) {
        (void)durable_unlink(kLocalRecordFile, LOG);
    }
}

// No device number here: that can change from one boot to the next.
std::int64_t local_origin(const char* address) {
    return digest(
        psprintf("%s %llu", address, static_cast<unsigned long long>(data_directory().st_ino)));
}

std::int64_t local_place() {
    RecordText text;
    const std::string_view boot = read_small_file("/proc/sys/kernel/random/boot_id", text);
    if (boot.empty()) {
        // After a crash, the server then waits for its old session to expire.
        return static_cast<std::int64_t>(random_u64());
    }
    const struct stat directory = data_directory();
    return digest(psprintf("%s %llu %llu", c_string(boot),
                           static_cast<unsigned long long>(directory.st_dev),
                           static_cast<unsigned long long>(directory.st_ino)));
}

}  // namespace idgen::registry
