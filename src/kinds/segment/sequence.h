// segment_nextval(): the server's own nextval(), and what that lacks.
//
// So currval(), lastval(), setval(), CACHE and the sequence's bounds and grants are all the
// server's. We add three things. A skip that is due is made before a connection's first draw. A
// value is returned only once the WAL record that covers it is durable. And since that takes a
// flush for each record, we replace nextval()'s record of 32 values by one that reaches much
// further.
#pragma once

#include "generator/generator.h"

namespace idgen {

struct Sequence final : Generator {
    FormData_pg_sequence options{};
    bool is_on_citus = false;
    bool is_drawn_from = false;  // by this connection, and not only administered
    Id safe = kNoId;  // values up to this need no wait, while `seen` is the sequence's last record

    void load(const Definition& definition) override;
    void close_window() override { safe = kNoId; }
    void move_past(Id past, bool force) override;
    void check_storage(Relation counter) const override;
    [[nodiscard]] bool is_news(const Counter& found) const override;
    void catch_up(const Counter& found) override;
    [[nodiscard]] Id high_water(const Counter& found) const override;
    void store(const Stamp& stamp, std::optional<Id> past) override;
};

// Why segment_nextval() refuses a sequence, or nullptr. Its position is checked apart, since that
// can change.
const char* find_obstacle(const FormData_pg_sequence& options);

[[noreturn]] void refuse_sequence(ObjectName object, const char* obstacle);
[[noreturn]] void refuse_negative(ObjectName object);

// What a sequence's options come to as a tag's.
Definition describe_sequence(const GeneratorKind& kind, Oid sequence);

}  // namespace idgen
