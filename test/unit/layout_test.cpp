#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <string>
#include <vector>

#include "core/snowflake/layout_parser.h"

namespace idgen {
namespace {

Layout layout_of(std::string_view text) {
    const ParsedLayout parsed = parse_layout(text);
    EXPECT_EQ(parsed.problem, nullptr) << text;
    return parsed.layout;
}

TEST(Layout, PresetsAreAsPublished) {
    const std::vector<std::pair<const char*, const char*>> presets = {
        {"default", "time=41,datacenter=5,worker=5,sequence=12,epoch=2020-01-01"},
        {"twitter", "time=41,datacenter=5,worker=5,sequence=12,epoch=2010-11-04T01:42:54.657"},
        {"leaf", "time=41,node=10,sequence=12,epoch=2010-11-04T01:42:54.657"},
        {"pgedge", "time=41,node=10,sequence=12,epoch=2023-01-01"},
        {"discord", "time=41,datacenter=5,worker=5,sequence=12,epoch=2015-01-01"},
        {"instagram", "time=40,node=13,sequence=10,epoch=2011-08-24T21:07:01.721"},
        {"sonyflake", "time=39,sequence=8,node=16,tick=10ms,epoch=2014-09-01"},
        {"baidu", "time=28,node=22,sequence=13,tick=1s,epoch=2016-05-20T00:00+08"},
        {"tagged", "rollbacks=2,time=41,node=8,sequence=12,epoch=2020-01-01"},
        {"js", "time=41,node=4,sequence=8,epoch=2020-01-01"},
    };
    for (const auto& [name, fields] : presets) {
        EXPECT_EQ(layout_of(name), layout_of(fields)) << name;
    }
    EXPECT_EQ(layout_of("js").max_id(), (Id{1} << 53) - 1);
}

TEST(Layout, CaseAndSpacingDoNotMatter) {
    const Layout expected = layout_of("time=41,node=10,sequence=12,tick=1ms,epoch=2024-01-01");
    for (const char* text : {
             " TIME = 41 ,\tNode=10,\r\n sequence= 12 , Tick = 1 MS , EPOCH = 2024-01-01 ,",
             "Leaf, epoch=2024-1-1",
             "leaf,epoch=2024-01-01 00:00:00",
             "leaf,epoch=2024-01-01t00:00:00.000z",
             "leaf,epoch=2024-01-01 08:00 +08:00",
             "leaf,epoch=2023-12-31T18:30:00-0530",
             "leaf,epoch=2024-01-01 UTC",
             "leaf,epoch=1704067200000,tick=1000 microseconds",
             "twitter,node=10,epoch=2024-01-01",
             "epoch=2024-01-01,time=41,node=10,sequence=12",
         }) {
        EXPECT_EQ(layout_of(text), expected) << text;
    }
}

TEST(Layout, OverridesKeepThePresetsOrder) {
    EXPECT_EQ(layout_of("leaf,worker=5,datacenter=5"), layout_of("twitter"));
    EXPECT_EQ(layout_of("default,node=8,rollbacks=2"), layout_of("tagged"));
    EXPECT_EQ(layout_of("sonyflake,worker=8,datacenter=8"),
              layout_of("time=39,sequence=8,datacenter=8,worker=8,tick=10ms,epoch=2014-09-01"));
    EXPECT_EQ(layout_of("js,node=0,sequence=12"), layout_of("time=41,sequence=12"));
}

TEST(Layout, RefusalsNameTheCause) {
    const std::vector<std::pair<const char*, const char*>> cases = {
        {"", "time field"},
        {"node=10,sequence=12", "time field"},
        {"twiter", "presets are"},
        {"time=41;node=10", "width"},
        {"time=41,leaf", "name=value"},
        {"time=41,shard=3", "names are"},
        {"time=41,TIME=40", "twice"},
        {"time=41,node=5,worker=5", "either node"},
        {"time=42,node=10,sequence=12", "wider"},
        {"discord,time=43", "wider"},
        {"time=20,node=32", "31 bits"},
        {"time=-1", "width"},
        {"time=99999999999999999999", "width"},
        {"js,tick=1", "tick is"},
        {"js,tick=0ms", "tick is"},
        {"js,tick=9223372036854775807min", "tick is"},
        {"js,epoch=2023-02-29", "epoch is"},
        {"js,epoch=01/02/2024", "epoch is"},
        {"js,epoch=20240101", "epoch is"},
        {"js,epoch=1704067200", "epoch is"},
        {"js,epoch=2024-01-01T25:00", "epoch is"},
        {"js,epoch=2024-01-01 00:00 CET", "epoch is"},
    };
    for (const auto& [text, cause] : cases) {
        const char* problem = parse_layout(text).problem;
        ASSERT_NE(problem, nullptr) << text;
        EXPECT_NE(std::string(problem).find(cause), std::string::npos) << text << ": " << problem;
    }
}

RC_GTEST_PROP(Layout, ComposeAndDecodeAreInverses, ()) {
    const auto below = [](std::int64_t max) {
        return *rc::gen::resize(100, rc::gen::arbitrary<std::int64_t>()) & max;
    };
    std::vector<std::string> names = {"rollbacks", "time", "datacenter", "worker", "sequence"};
    std::string text;
    while (!names.empty()) {
        const auto chosen = names.begin() + below(255) % std::ssize(names);
        text += *chosen + "=" + std::to_string(*chosen == "time" ? 1 + below(31) : below(7)) + ",";
        names.erase(chosen);
    }
    const Layout layout = layout_of(text);
    const Parts parts{below(layout.rollbacks.max()), below(layout.time.max()),
                      below(layout.max_node()), below(layout.sequence.max())};
    RC_ASSERT(layout.decode(layout.compose(parts)) == parts);
    const Id id = below(layout.max_id());
    RC_ASSERT(layout.compose(layout.decode(id)) == id);
    RC_ASSERT(layout.tick_at(layout.start_of(parts.tick) + layout.tick - 1) == parts.tick);
}

}  // namespace
}  // namespace idgen
