#include "kinds/segment/kind.h"

#include "catalog/narrow_columns.h"
#include "generator/counter/status.h"
#include "kinds/segment/sequence.h"
#include "kinds/segment/tag.h"
#include "node/node.h"
#include "remote/source/mailbox.h"

namespace idgen {
namespace {

constexpr std::array kOptions = {
    Option{"step", INT8OID, "1000"},          Option{"start", INT8OID, "1", Option::kOnRestore},
    Option{"max_value", INT8OID, nullptr},    Option{"delta", INT8OID, "1"},
    Option{"remainder", INT8OID, "0"},        Option{"max_step", INT8OID, "1000000"},
    Option{"prefetch_at", FLOAT8OID, "0.1"},  Option{"cache", INT8OID, "1"},
    Option{"source", TEXTOID, nullptr},       Option{"description", TEXTOID, nullptr},
    Option{"failover_gap", INT8OID, nullptr},
};

class SegmentKind : public GeneratorKind {
  public:
    constexpr SegmentKind(Kind kind, const char* table) : GeneratorKind(kind, table, kOptions) {}

    [[nodiscard]] Generator* allocate() const override { return allocate_generator<Tag>(); }

    void check(const Definition& definition) const override { (void)gap(definition); }

    void accept(Definition& definition, const Definition* /*earlier*/, Oid counter) const override {
        // The writer's right is checked, and not the owner's: a restore loads rows before grants.
        // It may also lack the foreign server, and one bad row would fail the COPY of them all.
        require_right_to_name_source(definition, IfMissing::kSkip);
        // The lock keeps out everybody who could ask again under the old definition.
        remove_mailbox({state_key(counter)});
        // An empty source is how segment_alter() says none.
        if (read_segment_rules(definition).source == 0) {
            definition.set(definition.option("source"), std::nullopt);
        }
    }

    [[nodiscard]] Gap gap(const Definition& definition) const override {
        const SegmentRules rules = read_segment_rules(definition);
        const auto ids = definition.is_null("failover_gap")
                             ? std::nullopt
                             : std::optional(definition.whole("failover_gap", 0));
        return rules.source == 0 ? Gap::of_ids(rules, ids) : Gap();
    }

    [[nodiscard]] Id passed_id(std::string_view name) const override {
        const std::optional<CounterStatus> counter = counter_status({id, name});
        Id cursor = kNoId;
        if (counter) {
            cursor = counter->value;
            inspect_state(counter->key, [&](const SharedState& state) {
                cursor = id == Kind::kSegment ? state.supply.cursor.load() : cursor;
            });
        }
        return cursor;
    }

    // A source keeps the reservations of its tags.
    [[nodiscard]] bool is_asked(const Definition& definition, SkipRequest request) const override {
        return request.ids > 0 && definition.is_null("source");
    }

    [[nodiscard]] SkipTarget skip_target(const Definition& definition, Id counter,
                                         SkipRequest request) const override {
        SegmentRules rules = read_segment_rules(definition);
        Residue& residue = rules.residue;
        if (!is_asked(definition, request) || counter > kMaxId - residue.delta) {
            return {};
        }
        const auto past = static_cast<int128>(request.ids) * residue.delta + counter;
        if (past > kMaxId) {
            ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
                    errmsg("cannot skip %s IDs of %s", decimal(request.ids),
                           describe(definition.object())),
                    errdetail("That is beyond the range of type bigint."));
        }
        if (residue.remainder == kRemainderIsNode) {
            residue.remainder = peek_configured_node_id().value_or(0) % residue.delta;
        }
        const auto target = static_cast<Id>(past);
        if (id == Kind::kSequence) {
            rules.max_value = std::min(rules.max_value,
                                       ceiling_of_columns(definition.object().relation, counter));
        }
        return {target, !definition.is_null("max_value") &&
                            !cut_range(target, 1, residue, rules.max_value)};
    }
};

class SequenceKind final : public SegmentKind {
  public:
    constexpr SequenceKind() : SegmentKind(Kind::kSequence, nullptr) {}

    [[nodiscard]] Generator* allocate() const override { return allocate_generator<Sequence>(); }

    [[nodiscard]] std::optional<Definition> implied_definition(ObjectName /*object*/,
                                                               Oid counter) const override {
        return describe_sequence(*this, counter);
    }

    // One that is temporary or unlogged starts again after a failover, along with its table.
    [[nodiscard]] Gap gap(const Definition& definition) const override {
        return get_rel_persistence(definition.object().relation) == RELPERSISTENCE_PERMANENT
                   ? SegmentKind::gap(definition)
                   : Gap();
    }
};

constexpr SegmentKind kSegmentKind(Kind::kSegment, "segments");
constexpr SequenceKind kSequenceKind;

}  // namespace

const GeneratorKind& segment_kind() {
    return kSegmentKind;
}

const GeneratorKind& sequence_kind() {
    return kSequenceKind;
}

SegmentRules read_segment_rules(const Definition& definition) {
    SegmentRules rules;
    rules.step = definition.whole("step", 1);
    rules.max_step = definition.whole("max_step", 1);
    // Somebody who asks only for a very large step means it.
    if (rules.max_step < rules.step) {
        const Definition defaults(kSegmentKind, definition.name());
        rules.max_step = rules.max_step == defaults.whole("max_step", 1)
                             ? rules.step
                             : definition.whole("max_step", rules.step);
    }
    rules.start = definition.whole("start", 0);
    if (!definition.is_null("max_value")) {
        rules.max_value = definition.whole("max_value", rules.start);
    }
    Residue& residue = rules.residue;
    residue.delta = definition.whole("delta", 1);
    residue.remainder = definition.whole("remainder", kRemainderIsNode, residue.delta - 1);
    rules.prefetch_at = definition.fraction("prefetch_at");
    rules.cache = definition.whole("cache", 1);
    if (!definition.is_null("source")) {
        const SourceNames sources(definition.text("source"));
        if (sources.complaint != nullptr) {
            definition.refuse("source", sources.complaint);
        }
        rules.source = sources.hash();
    }
    return rules;
}

void require_right_to_name_source(const Definition& definition, IfMissing if_missing) {
    if (!definition.is_null("source")) {
        require_sources(SourceNames(definition.text("source")), GetUserId(), if_missing);
    }
}

}  // namespace idgen
