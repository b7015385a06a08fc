#include "generator/kind.h"

namespace idgen {
namespace {

std::array<const GeneratorKind*, kKinds.size()> kinds{};
std::size_t kind_count = 0;

}  // namespace

void register_kind(const GeneratorKind& kind) {
    // If the library fails to load, the server calls _PG_init() again at the next attempt.
    if (std::find(kinds.begin(), kinds.end(), &kind) == kinds.end()) {
        kinds[kind_count++] = &kind;
    }
}

std::span<const GeneratorKind* const> generator_kinds() {
    return {kinds.data(), kind_count};
}

const GeneratorKind& generator_kind(Kind id) {
    for (const GeneratorKind* kind : generator_kinds()) {
        if (kind->id == id) {
            return *kind;
        }
    }
    ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
            errmsg("a %s is not a generator", kind_info(id).noun));
}

}  // namespace idgen
