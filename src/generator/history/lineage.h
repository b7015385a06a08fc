// Which server this is, and since when. None of it is for a standby, whose own answers differ from
// those of the data that it replays.
#pragma once

#include "generator/history/stamp.h"

namespace idgen {

Server present_server();

// When the server began to take writes: after its start, its recovery from a crash, or its
// promotion.
Micros server_start();

// How many servers have taken over since a page was written at this position, as far as timelines
// and the base backup tell. That is all the record that a counter without a stamp has.
std::uint32_t takeovers_since(Lsn position);

// The doubt to raise about a takeover from that server, or 0 for a failover or an upgrade. This is
// a guess, so it decides only what idgen.health says.
std::uint8_t doubt_about(const Server& recorded);

}  // namespace idgen
