#include "generator/definition/kind.h"

#include "generator/definition/definition.h"

namespace idgen {
namespace {

std::array<const DefinedKind*, kKinds.size()> kinds{};
std::size_t kind_count = 0;

}  // namespace

std::optional<Definition> DefinedKind::implied_definition(ObjectName object,
                                                          Oid /*counter*/) const {
    return object.is_built_in() ? std::optional(Definition(*this, object.name)) : std::nullopt;
}

void register_kind(const DefinedKind& kind) {
    // If the library fails to load, the server calls _PG_init() again at the next attempt.
    if (std::find(kinds.begin(), kinds.end(), &kind) == kinds.end()) {
        kinds[kind_count++] = &kind;
    }
}

std::span<const DefinedKind* const> defined_kinds() {
    return {kinds.data(), kind_count};
}

const DefinedKind& defined_kind(Kind id) {
    for (const DefinedKind* kind : defined_kinds()) {
        if (kind->id == id) {
            return *kind;
        }
    }
    ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
            errmsg("a %s is not a generator", kind_info(id).noun));
}

const GeneratorKind& generator_kind(Kind id) {
    const GeneratorKind* kind = defined_kind(id).with_counter();
    if (kind == nullptr) {
        ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
                errmsg("a %s has no counter", kind_info(id).noun));
    }
    return *kind;
}

}  // namespace idgen
