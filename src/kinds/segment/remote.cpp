#include "kinds/segment/remote.h"

#include "generator/binding.h"
#include "generator/lookup.h"
#include "kinds/segment/refill.h"
#include "remote/source/call.h"
#include "server/clock.h"

namespace idgen {
namespace {

Request request_for(const Tag& tag, Request::Task task, SegmentOrder order) {
    const SegmentRules& rules = tag.rules;
    return {task, rules.cut.source, {order.count, order.above, rules.max_value, rules.cut.residue}};
}

// Publishes the range that has arrived, or else asks for one. Returns whether one is awaited. The
// caller holds the reservation lock.
bool collect_or_ask(Tag& tag, SourceCall& call) {
    const Micros now = wall_clock();
    const auto order = with_buffer(tag, [&](DoubleBuffer& buffer) { return buffer.order(now); });
    if (!order) {
        return false;
    }
    const Request request = request_for(tag, Request::kFetch, *order);
    const std::optional<Delivery> delivery = collect_delivery({tag.key});
    // The source may be that of an alter which was rolled back, and the tag may have been advanced
    // since it asked.
    if (delivery && delivery->request.source == request.source) {
        if (const auto range = delivery->grant.usable_for(request.order)) {
            publish_range(tag, {delivery->request.order.count, order->above}, *range, now);
            return false;
        }
    }
    call.ask(request);
    return true;
}

void remove_own_mailbox(int /*code*/, Datum address) {
    remove_mailbox_on_error(*reinterpret_cast<Address*>(DatumGetPointer(address)));
}

void await_delivery(Address address, SourceCall& call, const Request& request) {
    PG_ENSURE_ERROR_CLEANUP(remove_own_mailbox, PointerGetDatum(&address));
    {
        do {
            call.ask(request);
            call.wait();
        } while (!collect_delivery(address));
    }
    PG_END_ENSURE_ERROR_CLEANUP(remove_own_mailbox, PointerGetDatum(&address));
    SourceCall::done();
}

[[noreturn]] void report_not_redis(const Tag& tag) {
    ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
            errmsg("%s has no Redis source", describe(tag.object)),
            errhint("Other tags need no key. To move one forward, call segment_advance()."));
}

}  // namespace

void refill_from_source(Tag& tag) {
    const auto refills = [&] {
        return with_lock(*tag.state, [&] { return tag.state->segment.refills; });
    };
    const std::int64_t before = refills();
    SourceCall call({tag.key}, tag.object, tag.source);
    for (;;) {
        begin_reservation(tag, true);
        // If another caller has published a range, the source is alive, even if that is used up.
        const bool is_awaited =
            refills() == before &&
            with_buffer(tag, [&](DoubleBuffer&) { return tag.state->supply.ring.empty(); }) &&
            collect_or_ask(tag, call);
        end_reservation(tag);
        if (!is_awaited) {
            break;
        }
        call.wait();
    }
    SourceCall::done();
}

void prefetch_from_source(Tag& tag) {
    if (was_just_asked({tag.key})) {
        return;
    }
    SourceCall call({tag.key}, tag.object, tag.source);
    if (begin_reservation(tag, false)) {
        collect_or_ask(tag, call);
        end_reservation(tag);
    }
}

IDGEN_FUNCTION(idgen_source_init) {
    auto& tag = static_cast<Tag&>(
        find_generator(segment_class, bytes_of(required_argument(fcinfo, 0, "tag"))));
    Id past = DatumGetInt64(required_argument(fcinfo, 1, "past"));
    PreventCommandIfReadOnly("idgen.source_init()");
    bind_to_advance(tag);
    if (!tag.is_remote()) {
        report_not_redis(tag);
    }
    const Address own{tag.key, MyProcPid};
    SourceCall call(own, tag.object, tag.source);
    if (call.kind() != SourceKind::kRedis) {
        report_not_redis(tag);
    }

    // Under the lock, a range that has arrived is either in the mailbox or below the counter.
    begin_reservation(tag, true);
    if (const auto delivery = inspect_mailbox({tag.key}).delivery) {
        past = std::max(past, delivery->grant.range.last);
    }
    past = std::max(past, with_lock(*tag.state, [&] { return tag.state->supply.high_water(); }));
    end_reservation(tag);

    await_delivery(own, call, request_for(tag, Request::kInitialize, {1, past}));
    // A refusal no longer holds.
    if (!inspect_mailbox({tag.key}).delivery) {
        remove_mailbox({tag.key});
    }
    PG_RETURN_VOID();
}

}  // namespace idgen
