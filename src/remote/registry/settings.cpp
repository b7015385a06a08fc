#include "remote/registry/settings.h"

#include <unistd.h>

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

struct InvalidSetting {
    const char* setting;
    const char* rule;
};

// The texts, parsed at their first use after a change.
bool is_parsed = false;
Settings parsed;
std::optional<InvalidSetting> invalid_setting;

template <typename Value>
void note_change(Value /*value*/, void* /*extra*/) {
    is_parsed = false;
    unbind_all_generators();
}

const char* scheme_rule() {
    static const char* rule = nullptr;
    if (rule == nullptr) {
        const char* schemes = Providers::list([](const Provider& known) { return known.scheme; });
        rule = MemoryContextStrdup(TopMemoryContext, psprintf("It must begin with %s.", schemes));
    }
    return rule;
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

// Refuses a bad value in ALTER SYSTEM, but accepts it in a reload: refusing there would silently
// keep the old value. settings() reports it instead.
template <auto Read, const char* const& Rule>
bool check_text(char** value, void** /*extra*/, GucSource source) {
    if (source == PGC_S_DEFAULT || ActivePortal == nullptr || Read(*value)) {
        return true;
    }
    GUC_check_errdetail("%s", Rule);
    return false;
}

std::optional<InvalidSetting> parse_texts() {
    // No message may quote the address, which can hold a password.
    const Provider* provider = find_provider(address_text);
    if (provider == nullptr) {
        return InvalidSetting{"idgen.node_registry", scheme_rule()};
    }
    // Until the library is loaded, a connection treats the setting as one that anybody may read.
    if (const char* rule = provider->check_address(address_text, is_preloaded)) {
        return InvalidSetting{"idgen.node_registry", rule};
    }
    const std::optional<NodeName> name = read_name(name_text);
    if (!name) {
        return InvalidSetting{"idgen.node_name", kNameRule};
    }
    const std::optional<Assignment> assignment = read_assignment(assignment_text);
    if (!assignment) {
        return InvalidSetting{"idgen.node_assignment", kAssignmentRule};
    }
    const std::optional<NumberRange> range = parse_number_range(range_text);
    if (!range) {
        return InvalidSetting{"idgen.node_range", kRangeRule};
    }
    const std::int64_t fingerprint = digest(psprintf("%s\n%s\n%s\n%s\n%d", address_text, name_text,
                                                     assignment_text, range_text, max_skew_ms));
    parsed = {address_text, provider, *name, *assignment, *range, max_skew_ms * kMillisecond,
              fingerprint};
    return std::nullopt;
}

const std::optional<InvalidSetting>& find_invalid_setting() {
    if (!is_parsed) {
        invalid_setting = parse_texts();
        is_parsed = true;
    }
    return invalid_setting;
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
            scheme_rule(), &address_text, "", PGC_SIGHUP, GUC_SUPERUSER_ONLY, nullptr, note_change,
            nullptr);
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

bool is_configured() {
    return address_text[0] != '\0' || !are_intact();
}

const Settings& settings() {
    for (const GuardedSetting* setting : kGuarded) {
        setting->require_intact();
    }
    if (const std::optional<InvalidSetting>& found = find_invalid_setting()) {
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
    const std::optional<InvalidSetting>& found = find_invalid_setting();
    return found ? psprintf("setting \"%s\" has an invalid value", found->setting) : nullptr;
}

Micros caller_timeout() {
    return timeout_ms * kMillisecond;
}

std::int64_t digest(std::string_view text) {
    return static_cast<std::int64_t>(hash_text(text));
}

}  // namespace idgen::registry
