#include "kinds/segment/remote.h"

#include "generator/binding/binding.h"
#include "generator/binding/call_site.h"
#include "kinds/segment/refill.h"
#include "remote/source/call.h"
#include "server/clock.h"

namespace idgen {
namespace {

Request request_for(const Tag& tag, Request::Task task, SegmentOrder order) {
    const SegmentRules& rules = tag.rules;
    return {task, rules.source, {order.count, order.above, rules.max_value, rules.residue}};
}

// Publishes the range that has arrived, or else asks for one. Returns whether one is awaited. The
// caller holds the reservation lock.
bool collect_or_ask(Tag& tag, SourceCall& call) {
    Assert(is_reserving());
    const Micros now = wall_clock();
    const auto order = with_buffer(tag, [&](DoubleBuffer& buffer) { return buffer.order(now); });
    if (!order) {
        return false;
    }
    const Request request = request_for(tag, Request::kFetch, *order);
    const std::optional<Delivery> delivery = collect_delivery({tag.key});
    // Check the answer again. It may come from the source of a segment_alter() that was rolled
    // back, and the tag may have been advanced since the request.
    if (delivery && delivery->request.source == request.source) {
        if (const auto range = delivery->grant.usable_for(request.order)) {
            Assert(range->first > order->above);
            publish_range(tag, {delivery->request.order.count, order->above}, *range, now);
            return false;
        }
    }
    call.post(request);
    return true;
}

void remove_own_mailbox(int /*code*/, Datum key) {
    remove_mailbox_on_error(*reinterpret_cast<MailboxKey*>(DatumGetPointer(key)));
}

void await_delivery(MailboxKey key, SourceCall& call, const Request& request) {
    PG_ENSURE_ERROR_CLEANUP(remove_own_mailbox, PointerGetDatum(&key));
    {
        do {
            call.post(request);
            call.wait();
        } while (!collect_delivery(key));
    }
    PG_END_ENSURE_ERROR_CLEANUP(remove_own_mailbox, PointerGetDatum(&key));
    SourceCall::done();
}

[[noreturn]] void report_no_key(const Tag& tag) {
    const char* names = SourceProviders::list(
        [](const SourceProvider& provider) { return provider.has_keys ? provider.name : nullptr; });
    ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
            errmsg("%s has no %s source", describe(tag.object), names),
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
    auto& tag = static_cast<Tag&>(named_generator(Kind::kSegment, fcinfo));
    Id past = DatumGetInt64(required_argument(fcinfo, 1, "past"));
    PreventCommandIfReadOnly("idgen.source_init()");
    bind_to_advance(tag);
    if (!tag.is_remote()) {
        report_no_key(tag);
    }
    const MailboxKey own{tag.key, MyProcPid};
    SourceCall call(own, tag.object, tag.source);
    if (!call.provider().has_keys) {
        report_no_key(tag);
    }

    // Under the lock, a range that has arrived is either in the mailbox or below the counter.
    begin_reservation(tag, true);
    if (const auto delivery = inspect_mailbox({tag.key}).delivery) {
        past = std::max(past, delivery->grant.range.last);
    }
    past = std::max(past, with_lock(*tag.state, [&] { return tag.state->supply.high_water(); }));
    end_reservation(tag);

    await_delivery(own, call, request_for(tag, Request::kInitialize, {1, past}));
    // Forget an earlier refusal, which the new key may have resolved.
    if (!inspect_mailbox({tag.key}).delivery) {
        remove_mailbox({tag.key});
    }
    PG_RETURN_VOID();
}

}  // namespace idgen
