// How far any sequence has come, a plain one too, and how fast our generators use it.
#include "generator/counter/counter.h"
#include "generator/counter/status.h"
#include "server/clock.h"

namespace idgen {

// Unlike pg_sequence_last_value(), it keeps no lock, obeys pg_read_all_stats, and gives the
// position of a sequence that was restarted and has not been drawn from since.
IDGEN_FUNCTION(idgen_counter_position) {
    const Oid sequence = PG_GETARG_OID(0);
    LockRelationOid(sequence, AccessShareLock);
    const bool exists = get_rel_relkind(sequence) == RELKIND_SEQUENCE &&
                        !isOtherTempNamespace(get_rel_namespace(sequence)) && is_readable(sequence);
    const std::optional<Counter> found =
        exists && may_see_position(sequence) ? std::optional(read_counter(sequence)) : std::nullopt;
    UnlockRelationOid(sequence, AccessShareLock);
    if (!found) {
        return form_row(result_row_type(fcinfo), {BoolGetDatum(exists), {}, {}, {}});
    }

    // Days on which nothing was drawn have left no record.
    const bool counts_use = found->stamp && found->stamp->is_only_protected == 0;
    DailyUse use = counts_use ? found->stamp->use : DailyUse{};
    use.add(0, wall_clock());
    return form_row(result_row_type(fcinfo),
                    {BoolGetDatum(false), Int64GetDatum(found->last_value),
                     BoolGetDatum(found->is_called), Int64GetDatum(use.median())});
}

}  // namespace idgen
