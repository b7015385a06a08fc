#include "kinds/segment/tag.h"

#include "generator/binding.h"
#include "node/node.h"
#include "remote/source/servers.h"
#include "server/roles.h"
#include "server/text.h"

namespace idgen {
namespace {

constexpr std::int64_t kRemainderIsNode = -1;
constexpr std::int64_t kDefaultMaxStep = 1000000;

void load_tag(Generator& generator, const Definition* definition) {
    auto& tag = static_cast<Tag&>(generator);
    tag.block = {};
    tag.rules = read_segment_rules(*definition);
    tag.remainder_is_node = tag.rules.cut.residue.remainder == kRemainderIsNode;
    if (tag.source != nullptr) {
        pfree(tag.source);
        tag.source = nullptr;
    }
    if (tag.rules.cut.source != 0) {
        const std::string_view source = definition->text("source");
        tag.source = MemoryContextStrdup(TopMemoryContext, c_string(source));
    }
}

void close_window(Generator& generator) {
    auto& tag = static_cast<Tag&>(generator);
    tag.window = {};
    tag.block.is_open = false;
    tag.may_use_source = false;
}

std::int64_t node_as_remainder(const Tag& tag) {
    const std::int64_t delta = tag.rules.cut.residue.delta;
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

GeneratorClass segment_class{Kind::kSegment, allocate_generator<Tag>, load_tag, close_window};

SegmentRules read_segment_rules(const Definition& definition) {
    SegmentRules rules;
    rules.step = definition.whole("step", 1);
    // Somebody who asks only for a very large step means it.
    rules.max_step = definition.whole("max_step", 1) == kDefaultMaxStep
                         ? std::max(rules.step, kDefaultMaxStep)
                         : definition.whole("max_step", rules.step);
    rules.start = definition.whole("start", 0);
    if (!definition.is_null("max_value")) {
        rules.max_value = definition.whole("max_value", rules.start);
    }
    Residue& residue = rules.cut.residue;
    residue.delta = definition.whole("delta", 1);
    residue.remainder = definition.whole("remainder", kRemainderIsNode, residue.delta - 1);
    rules.prefetch_at = definition.fraction("prefetch_at");
    rules.cache = definition.whole("cache", 1);
    if (!definition.is_null("source")) {
        const SourceNames sources(definition.text("source"));
        if (sources.complaint != nullptr) {
            definition.refuse("source", sources.complaint);
        }
        rules.cut.source = sources.hash();
    }
    return rules;
}

void bind_tag(Tag& tag) {
    bind_to_draw(tag);
    if (tag.is_remote() && !tag.may_use_source) {
        require_sources(SourceNames(tag.source), owner_of(tag.key.counter), IfMissing::kRefuse);
        tag.may_use_source = true;
    }
    if (tag.remainder_is_node) {
        const std::int64_t remainder = node_as_remainder(tag);
        if (remainder != tag.rules.cut.residue.remainder) {
            tag.rules.cut.residue.remainder = remainder;
            tag.block = {};
        }
    }
}

}  // namespace idgen
