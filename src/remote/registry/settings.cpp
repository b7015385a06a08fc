#include "remote/registry/settings.h"

#include <libpq-fe.h>
#include <unistd.h>

#include "core/registry/address.h"
#include "generator/generator.h"
#include "server/setting.h"
#include "server/text.h"

namespace idgen::registry {
namespace {

constexpr const char* kNameRule =
    "A name has 1 to 128 characters of UTF-8, and no control character.";
constexpr const char* kAssignmentRule = "It must be sticky or disposable.";
constexpr const char* kRangeRule =
    "It must be one number, or the lowest and the highest, as in 0-1023.";

char* address_text = nullptr;
char* name_text = nullptr;
char* assignment_text = nullptr;
char* range_text = nullptr;
int max_skew_ms = 0;
int timeout_ms = 0;

GuardedSetting address_setting("idgen.node_registry");
GuardedSetting name_setting("idgen.node_name");
GuardedSetting assignment_setting("idgen.node_assignment");
GuardedSetting range_setting("idgen.node_range");
GuardedSetting max_skew_setting("idgen.max_clock_skew");
constexpr std::array<const GuardedSetting*, 5> kGuarded = {
    &address_setting, &name_setting, &assignment_setting, &range_setting, &max_skew_setting};

bool is_preloaded = false;
emit_log_hook_type next_log_hook = nullptr;

struct Flaw {
    const char* setting;
    const char* rule;
};

// The texts, parsed at their first use after a change.
bool is_parsed = false;
Settings parsed;
std::optional<Flaw> flaw;

template <typename Value>
void note_change(Value /*value*/, void* /*extra*/) {
    is_parsed = false;
    unbind_all_generators();
}

std::optional<NodeName> read_name(const char* text) {
    if (text[0] == '\0') {
        std::array<char, 256> host{};
        if (gethostname(host.data(), host.size() - 1) != 0) {
            return std::nullopt;
        }
        text = psprintf("%s:%d", host.data(), PostPortNumber);
    }
    const std::optional<NodeName> name = NodeName::from(text);
    return name && pg_verify_mbstr(PG_UTF8, text, static_cast<int>(strlen(text)), true)
               ? name
               : std::nullopt;
}

std::optional<Assignment> read_assignment(const char* text) {
    for (const Assignment assignment : {Assignment::kSticky, Assignment::kDisposable}) {
        if (pg_strcasecmp(text, assignment_name(assignment)) == 0) {
            return assignment;
        }
    }
    return std::nullopt;
}

// ALTER SYSTEM is refused a bad value. A reload is not, or it would leave the old one in force.
template <auto Read, const char* const& Rule>
bool check_text(char** value, void** /*extra*/, GucSource source) {
    if (source == PGC_S_DEFAULT || ActivePortal == nullptr || Read(*value)) {
        return true;
    }
    GUC_check_errdetail("%s", Rule);
    return false;
}

// The rule that the address breaks, if any. No message may quote the address.
const char* check_address(std::string_view address) {
    if (address.starts_with(kZooKeeperScheme)) {
        return parse_zookeeper_address(address)
                   ? nullptr
                   : "The form for ZooKeeper is zookeeper://host:port,host:port/path.";
    }
    if (!address.starts_with("postgresql://") && !address.starts_with("postgres://")) {
        return "It must begin with zookeeper:// or postgresql://.";
    }
    PQconninfoOption* options = PQconninfoParse(address_text, nullptr);
    if (options == nullptr) {
        return "It is not a valid connection URI.";
    }
    bool has_password = false;
    for (const PQconninfoOption* option = options; option->keyword != nullptr; ++option) {
        has_password |= option->val != nullptr && option->dispchar[0] == '*';
    }
    PQconninfoFree(options);
    if (has_password && !is_preloaded) {
        return "It has a password, which any role can read unless pg_idgen is in "
               "shared_preload_libraries. Put the password in a file, and name that with passfile.";
    }
    return nullptr;
}

std::optional<Flaw> parse_texts() {
    if (const char* rule = check_address(address_text)) {
        return Flaw{"idgen.node_registry", rule};
    }
    const std::optional<NodeName> name = read_name(name_text);
    if (!name) {
        return Flaw{"idgen.node_name", kNameRule};
    }
    const std::optional<Assignment> assignment = read_assignment(assignment_text);
    if (!assignment) {
        return Flaw{"idgen.node_assignment", kAssignmentRule};
    }
    const std::optional<NumberRange> range = parse_number_range(range_text);
    if (!range) {
        return Flaw{"idgen.node_range", kRangeRule};
    }
    const std::int64_t fingerprint = digest(psprintf("%s\n%s\n%s\n%s\n%d", address_text, name_text,
                                                     assignment_text, range_text, max_skew_ms));
    parsed = {address_text, *name, *assignment, *range, max_skew_ms * kMillisecond, fingerprint};
    return std::nullopt;
}

const std::optional<Flaw>& find_flaw() {
    if (!is_parsed) {
        flaw = parse_texts();
        is_parsed = true;
    }
    return flaw;
}

bool are_intact() {
    return std::all_of(kGuarded.begin(), kGuarded.end(),
                       [](const GuardedSetting* setting) { return setting->is_intact(); });
}

// The postmaster logs each value that a reload changes.
void hide_address_in_log(ErrorData* report) {
    if (report->message_id != nullptr && report->message != nullptr &&
        strcmp(report->message_id, R"(parameter "%s" changed to "%s")") == 0 &&
        strcasestr(report->message, "idgen.node_registry") != nullptr) {
        pfree(report->message);
        report->message = pstrdup(R"(parameter "idgen.node_registry" changed)");
    }
    if (next_log_hook != nullptr) {
        next_log_hook(report);
    }
}

}  // namespace

void define_settings() {
    // No check hook: the server quotes a value that one refuses.
    address_setting.define([](const char* name) {
        DefineCustomStringVariable(
            name, "Sets the registry that gives this server its Snowflake node number.",
            "Either zookeeper://host:port/path, or the postgresql:// URI of a hub.", &address_text,
            "", PGC_SIGHUP, GUC_SUPERUSER_ONLY, nullptr, note_change, nullptr);
    });
    name_setting.define([](const char* name) {
        DefineCustomStringVariable(name, "Sets this server's name in the node registry.",
                                   "An empty string stands for the host name and port.", &name_text,
                                   "", PGC_SIGHUP, 0, check_text<read_name, kNameRule>, note_change,
                                   nullptr);
    });
    assignment_setting.define([](const char* name) {
        DefineCustomStringVariable(
            name, "Sets how the node registry gives this server a number.",
            "With sticky its name keeps one, and with disposable each start takes a free one.",
            &assignment_text, "sticky", PGC_SIGHUP, 0, check_text<read_assignment, kAssignmentRule>,
            note_change, nullptr);
    });
    range_setting.define([](const char* name) {
        DefineCustomStringVariable(
            name, "Sets the numbers that this server may take from the node registry.", nullptr,
            &range_text, "0-1023", PGC_SIGHUP, 0, check_text<parse_number_range, kRangeRule>,
            note_change, nullptr);
    });
    max_skew_setting.define([](const char* name) {
        DefineCustomIntVariable(
            name, "Sets how far this server's clock may be from its peers' in the node registry.",
            nullptr, &max_skew_ms, 5000, 1, INT_MAX, PGC_SIGHUP, GUC_UNIT_MS, nullptr, note_change,
            nullptr);
    });
    DefineCustomIntVariable(
        "idgen.registry_timeout", "Sets how long a statement waits for the node registry.", nullptr,
        &timeout_ms, 10000, 1, INT_MAX, PGC_USERSET, GUC_UNIT_MS, nullptr, nullptr, nullptr);

    is_preloaded = process_shared_preload_libraries_in_progress;
    if (is_preloaded) {
        next_log_hook = emit_log_hook;
        emit_log_hook = hide_address_in_log;
    }
}

bool is_meant() {
    return address_text[0] != '\0' || !are_intact();
}

const Settings& settings() {
    for (const GuardedSetting* setting : kGuarded) {
        setting->require_intact();
    }
    if (const std::optional<Flaw>& found = find_flaw()) {
        ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
                errmsg("setting \"%s\" has an invalid value", found->setting),
                errdetail("%s", found->rule),
                errhint("Correct it in the server's configuration, and reload that."));
    }
    return parsed;
}

const char* settings_problem() {
    if (!are_intact()) {
        return "a setting of the node registry has an invalid or forbidden value";
    }
    const std::optional<Flaw>& found = find_flaw();
    return found ? psprintf("setting \"%s\" has an invalid value", found->setting) : nullptr;
}

Micros caller_timeout() {
    return timeout_ms * kMillisecond;
}

std::int64_t digest(std::string_view text) {
    return static_cast<std::int64_t>(hash_text(text));
}

}  // namespace idgen::registry
