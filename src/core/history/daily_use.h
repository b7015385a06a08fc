// How much a generator has drawn on each of the last days, by UTC.
#pragma once

#include <algorithm>
#include <array>

#include "core/micros.h"

namespace idgen {

// Databases hold this, in each counter's stamp.
struct DailyUse {
    std::int64_t day = 0;
    std::int64_t today = 0;
    std::array<std::int64_t, 7> before{};  // the latest first

    [[nodiscard]] bool is_current(Micros now) const { return day == now / kDay; }

    // Counts what was drawn since the last call toward the day of that call, and goes on to the
    // present day. A clock that went back only gives the same days new dates.
    void add(std::int64_t drawn, Micros now) {
        today += std::min(drawn, INT64_MAX - today);
        const std::int64_t present = now / kDay;
        const std::int64_t passed = std::min<std::int64_t>(present - day, std::ssize(before) + 1);
        for (std::int64_t i = 0; i < passed; ++i) {
            std::copy_backward(before.begin(), before.end() - 1, before.end());
            before[0] = today;
            today = 0;
        }
        day = present;
    }

    // So that one large import changes nothing.
    [[nodiscard]] std::int64_t median() const {
        auto sorted = before;
        std::sort(sorted.begin(), sorted.end());
        return sorted[sorted.size() / 2];
    }

    bool operator==(const DailyUse&) const = default;
};

}  // namespace idgen
