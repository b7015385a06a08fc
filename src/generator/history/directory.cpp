#include "generator/history/directory.h"

#include <dlfcn.h>
#include <fcntl.h>

#include "server/text.h"

namespace idgen {
namespace {

// Linux's struct statx, which never changes. A server that is built for old systems, as
// conda-forge's is, comes with headers that lack it, so the function is looked up when we run.
struct FileStatus {
    std::uint32_t mask;
    std::array<std::uint32_t, 7> before_inode;
    std::uint64_t inode;
    std::array<std::uint64_t, 5> before_birth;
    std::uint64_t birth_seconds;
    std::uint32_t birth_nanoseconds;
    std::array<std::uint32_t, 41> rest;
};
static_assert(offsetof(FileStatus, birth_seconds) == 80 && sizeof(FileStatus) == 256);

using Statx = int (*)(int, const char*, int, unsigned, FileStatus*);
constexpr unsigned kInodeAndBirth = 0x100U | 0x800U;

}  // namespace

// initdb writes PG_VERSION, and nothing ever changes it. Its inode number alone will not do, since
// a copy that replaces the original often gets the same one. Nor will its ctime, which a recursive
// chown at each mount changes.
std::uint64_t identify_directory() {
    const auto find_status = reinterpret_cast<Statx>(dlsym(RTLD_DEFAULT, "statx"));
    FileStatus file{};
    if (find_status == nullptr ||
        find_status(AT_FDCWD, "PG_VERSION", 0, kInodeAndBirth, &file) != 0 ||
        (file.mask & kInodeAndBirth) != kInodeAndBirth) {
        return 0;
    }
    const std::array<std::uint64_t, 3> parts = {file.inode, file.birth_seconds,
                                                file.birth_nanoseconds};
    return hash_text({reinterpret_cast<const char*>(parts.data()), sizeof(parts)}) | 1U;
}

}  // namespace idgen
