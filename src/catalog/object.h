// Named objects. Each is one relation in schema idgen, whose name follows from the object's and
// whose owner and grants are the object's: a counter for a tag or a Snowflake generator, a table
// for a key or a series.
#pragma once

#include "server/pg.h"

namespace idgen {

enum class Kind { kSegment, kSnowflake, kKey, kSeries, kSequence };

struct KindInfo {
    const char* name;             // as SQL spells the kind
    const char* noun;             // as messages do
    const char* argument;         // the name of the arguments that name such an object
    const char* function_prefix;  // of its create, drop, grant and revoke functions
    const char* relation_prefix;
    char relkind;
    AclMode privilege;  // the right to use the object
};

inline constexpr std::array<KindInfo, 5> kKinds = {{
    {"segment", "segment tag", "tag", "segment_", "seg_", RELKIND_SEQUENCE, ACL_USAGE},
    {"snowflake", "Snowflake generator", "generator", "snowflake_", "snow_", RELKIND_SEQUENCE,
     ACL_USAGE},
    {"key", "masking key", "key", "idgen.key_", "key_", RELKIND_RELATION, ACL_SELECT},
    {"series", "series", "name", "series_", "ser_", RELKIND_RELATION, ACL_INSERT},
    // The exception: a user's own sequence, anywhere, whose name is its qualified one.
    {"sequence", "sequence", "sequence", "segment_", nullptr, RELKIND_SEQUENCE,
     ACL_USAGE | ACL_UPDATE},
}};

inline const KindInfo& kind_info(Kind kind) {
    return kKinds[static_cast<std::size_t>(kind)];
}

inline constexpr const char* kSchema = "idgen";
inline constexpr const char* kOriginName = "origin";
inline constexpr const char* kBuiltInName = "default";

struct ObjectName {
    Kind kind;
    std::string_view name;
    Oid relation = InvalidOid;  // in place of the name, for a sequence, which can be renamed

    [[nodiscard]] const KindInfo& info() const { return kind_info(kind); }
    // The generator that comes with the extension, and is neither altered nor dropped.
    [[nodiscard]] bool is_built_in() const {
        return kind == Kind::kSnowflake && name == kBuiltInName;
    }
};

bool is_valid_name(std::string_view name);

// The object named by two arguments, a kind and a name, starting at `index`. Refuses NULL.
ObjectName object_argument(FunctionCallInfo fcinfo, int index);

// With its schema, and quoted where needed.
const char* qualified_name(Oid relation);

// Where an OID is in a sorted list, or -1.
int sorted_oid_index(const List* sorted, Oid oid);

// For messages: segment tag "orders".
const char* describe(ObjectName object);

// The unqualified name of the object's relation. Refuses a name that is empty or too long.
char* relation_name(ObjectName object);

// The same, qualified and quoted for a command.
const char* quoted_relation_name(ObjectName object);

// The object's relation, locked, or InvalidOid.
Oid find_object(ObjectName object, LOCKMODE lock);

// The same for its owner; anyone else is refused before the lock is asked for.
Oid find_own_object(ObjectName object, LOCKMODE lock);

// A generator's counter or a series' table, or InvalidOid. It takes no lock, and refuses no name.
Oid find_counter(ObjectName object);

[[noreturn]] void report_missing(ObjectName object);
[[noreturn]] void report_not_owner(ObjectName object);

// Refuses a current user who may not use the object.
void require_right_to_use(ObjectName object, Oid relation);

// Runs one command that was built from quoted names, as the current user.
void run_command(const char* command);

}  // namespace idgen
