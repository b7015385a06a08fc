// Whatever parses as a layout must have fields that tile its IDs, and a time that converts.
#include <cstdlib>
#include <string>

#include "core/snowflake/layout_parser.h"

namespace idgen {
namespace {

bool is_sound(const Layout& layout) {
    Id covered = 0;
    for (const Field field :
         {layout.rollbacks, layout.time, layout.datacenter, layout.worker, layout.sequence}) {
        if ((covered & field.mask()) != 0) {
            return false;
        }
        covered |= field.mask();
    }
    return covered == layout.max_id() && layout.compose(layout.decode(covered)) == covered &&
           layout.expiry() > layout.epoch && layout.tick_at(layout.start_of(1)) == 1;
}

}  // namespace
}  // namespace idgen

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string text(reinterpret_cast<const char*>(data), size);
    // The prefixes take the fuzzer past the keywords, which it is slow to guess.
    for (const char* prefix :
         {"", "time=", "discord,", "js,epoch=", "js,epoch=2024-01-01", "js,tick="}) {
        const std::string whole = prefix + text;
        const idgen::ParsedLayout parsed = idgen::parse_layout(whole);
        if (parsed.problem == nullptr && !idgen::is_sound(parsed.layout)) {
            std::abort();
        }
    }
    return 0;
}
