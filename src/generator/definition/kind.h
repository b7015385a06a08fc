// What a kind of generator has to tell the engine. Everything else is the same for all kinds.
#pragma once

#include "catalog/object.h"
#include "core/history/gap.h"
#include "server/clock.h"

namespace idgen {

class Definition;
class GeneratorKind;
struct Generator;

// One option of a kind. Its column in the kind's catalog table has the same name and type.
struct Option {
    enum Change {
        kAnyTime,
        kOnRestore,  // only by inserting a whole row, as a restore does over what migrations made
        kNever,
        kByServer,  // a note about this server, which the copy in the comment leaves out
    };

    const char* name;
    Oid type;
    const char* default_value;  // as a user would type it; nullptr for none
    Change change = kAnyTime;
    // For a value that has several spellings.
    bool (*is_same)(Datum, Datum) = nullptr;
};

// The arguments of idgen.skip_ahead().
struct SkipRequest {
    std::int64_t ids;
    Datum duration;
};

struct SkipTarget {
    Id past = kNoId;  // kNoId leaves the generator alone
    bool exhausts = false;
};

// What the catalog needs of a kind. A series has only this.
class DefinedKind {
  public:
    const Kind id;
    // In schema idgen, with the name as its first column. nullptr if no definition is stored.
    const char* const catalog;
    const std::span<const Option> options;

    // The definition of a generator that has none stored, or nothing.
    [[nodiscard]] virtual std::optional<Definition> implied_definition(ObjectName object,
                                                                       Oid counter) const;

    // Refuses options that make no sense, at any date.
    virtual void check(const Definition& definition) const = 0;

    // The last step before a checked definition is stored, under a lock that keeps out all draws.
    virtual void accept(Definition& definition, const Definition* earlier, Oid counter) const = 0;

    [[nodiscard]] virtual const GeneratorKind* with_counter() const { return nullptr; }

  protected:
    constexpr DefinedKind(Kind kind, const char* table, std::span<const Option> all)
        : id(kind), catalog(table), options(all) {}
    ~DefinedKind() = default;
};

// What the engine needs of a kind that has a counter.
class GeneratorKind : public DefinedKind {
  public:
    [[nodiscard]] const GeneratorKind* with_counter() const final { return this; }

    // A Generator of this kind, which lasts as long as the connection.
    [[nodiscard]] virtual Generator* allocate() const = 0;

    // How far it skips when reservations may have been lost.
    [[nodiscard]] virtual Gap gap(const Definition& definition) const = 0;

    // The clock that its IDs follow.
    [[nodiscard]] virtual Micros time_of_day() const { return wall_clock(); }

    // An ID that every later draw will be above, for a caller who may draw.
    [[nodiscard]] virtual Id passed_id(std::string_view name) const = 0;

    // Does the request ask for anything of this generator, and where does it take this counter?
    [[nodiscard]] virtual bool is_asked(const Definition& definition,
                                        SkipRequest request) const = 0;
    [[nodiscard]] virtual SkipTarget skip_target(const Definition& definition, Id counter,
                                                 SkipRequest request) const = 0;

  protected:
    constexpr GeneratorKind(Kind kind, const char* table, std::span<const Option> all)
        : DefinedKind(kind, table, all) {}
    ~GeneratorKind() = default;
};

// When the library loads.
void register_kind(const DefinedKind& kind);

// For the catalog: the kinds that have definitions.
std::span<const DefinedKind* const> defined_kinds();
const DefinedKind& defined_kind(Kind id);

// For the engine. Refuses a kind of object that has no counter.
const GeneratorKind& generator_kind(Kind id);

}  // namespace idgen
