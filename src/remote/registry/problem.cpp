#include "remote/registry/problem.h"

#include "remote/registry/local_record.h"
#include "remote/registry/settings.h"
#include "server/clock.h"

namespace idgen::registry {

Explanation explain(const LeaseStatus& lease_status) {
    const auto number = static_cast<long long>(lease_status.conflicting_number);
    const char* clock = describe_instant(lease_status.checked_at.wall);
    const char* expected = describe_instant(lease_status.clock_result.expected.value_or(0));
    switch (lease_status.problem) {
        case Problem::kNone:
            break;
        case Problem::kUnreachable:
            return {ERRCODE_CONNECTION_FAILURE, "could not reach the node registry",
                    psprintf("The last attempt failed: %s.", shared().last_error.load().data()),
                    "Check the registry, and the setting idgen.node_registry."};
        case Problem::kUnsaved:
            return {ERRCODE_IO_ERROR, "could not save this server's node number",
                    psprintf("Without the file \"%s\", it cannot go on while the registry is down.",
                             kLocalRecordFile),
                    "See the server's log."};
        case Problem::kNameInUse:
            return {ERRCODE_OBJECT_IN_USE, "another live server has this server's node name",
                    psprintf("It holds node number %lld.", number),
                    "Give each server an idgen.node_name of its own."};
        case Problem::kOutOfRange:
            return {ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                    "this server's node number is outside idgen.node_range",
                    psprintf("Its name holds number %lld.", number),
                    "Widen the range, or give the number up with idgen.node_release()."};
        case Problem::kNoneFree:
            return {ERRCODE_CONFIGURATION_LIMIT_EXCEEDED, "no node number is free",
                    "Every number in idgen.node_range has a holder.",
                    "Widen the range, or free the numbers of servers that are gone with "
                    "idgen.node_release()."};
        case Problem::kNearlyAtOwnReport:
        case Problem::kBehindOwnReport:
            return {ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                    "the clock is behind this server's last report to the node registry",
                    psprintf("It reads %s, and the report says %s.", clock, expected),
                    "Correct the clock. If the report was wrong, release this server's name with "
                    "idgen.node_release()."};
        case Problem::kClockDisagrees:
            return {ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                    "the clock differs from this server's peers by more than idgen.max_clock_skew",
                    psprintf("It reads %s, and their median is %s.", clock, expected),
                    "Correct the clock."};
    }
    return {
        ERRCODE_CONNECTION_FAILURE, "no answer from the node registry",
        psprintf("Background worker \"%s\" is not running, is held up, or has other settings.",
                 kWorker.name),
        "See the server's log. If a setting of the registry was edited, reload the configuration."};
}

Explanation explain(Problem problem) {
    return explain(LeaseStatus{.problem = problem});
}

const char* summarize(const Explanation& explanation) {
    return psprintf("%s. %s", explanation.message, explanation.detail);
}

void raise_error(const Explanation& explanation) {
    ereport(ERROR, errcode(explanation.sqlstate), errmsg("%s", explanation.message),
            errdetail("%s", explanation.detail), errhint("%s", explanation.hint));
}

}  // namespace idgen::registry
