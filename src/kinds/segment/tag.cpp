#include "kinds/segment/tag.h"

#include "generator/binding/binding.h"
#include "generator/counter/ring_generator.h"
#include "kinds/segment/kind.h"
#include "node/node.h"
#include "remote/source/servers.h"
#include "server/roles.h"
#include "server/text.h"

namespace idgen {
namespace {

std::int64_t node_as_remainder(const Tag& tag) {
    const std::int64_t delta = tag.rules.residue.delta;
    const std::optional<std::int64_t> node = configured_node_id();
    if (!node || *node >= delta) {
        ereport(
            ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
            errmsg("%s takes its remainder from idgen.node_id, which is %s", describe(tag.object),
                   node ? psprintf("%lld", static_cast<long long>(*node)) : "not set"),
            errhint("Set idgen.node_id to a number below %lld that no other server has.",
                    static_cast<long long>(delta)));
    }
    return *node;
}

}  // namespace

void Tag::load(const Definition& definition) {
    block = {};
    rules = read_segment_rules(definition);
    remainder_is_node = rules.residue.remainder == kRemainderIsNode;
    if (source != nullptr) {
        pfree(source);
        source = nullptr;
    }
    if (rules.source != 0) {
        source = MemoryContextStrdup(TopMemoryContext, c_string(definition.text("source")));
    }
}

void Tag::close_window() {
    window = {};
    block.is_open = false;
    may_use_source = false;
}

// The cursor is ahead of the counter for a moment. Nothing up there is in the ring, so nothing is
// drawn.
void Tag::move_past(Id past, bool /*force*/) {
    with_lock(*state, [&] { skip_past(state->supply, past); });
    cover(past);
}

void bind_tag(Tag& tag) {
    bind_to_draw(tag);
    if (tag.is_remote() && !tag.may_use_source) {
        require_sources(SourceNames(tag.source), owner_of(tag.key.counter), IfMissing::kRefuse);
        tag.may_use_source = true;
    }
    if (tag.remainder_is_node) {
        const std::int64_t remainder = node_as_remainder(tag);
        if (remainder != tag.rules.residue.remainder) {
            tag.rules.residue.remainder = remainder;
            tag.block = {};
            tag.is_last_claim_current = false;
        }
    }
}

}  // namespace idgen
