// Preloaded into a server, this gives it the wall clock that clock.py sets.
//
// libfaketime would do, but to see a step at once it opens a file for each reading. The server
// reads the clock in a signal handler, where that corrupts the heap.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <ctime>

namespace {

constexpr std::int64_t kMicrosPerSecond = 1000000;

decltype(&clock_gettime) true_clock = nullptr;
// One word, so that no reading sees half a change: twice the offset in microseconds or, while the
// clock stands still, twice the time plus one.
const std::atomic<std::int64_t>* setting = nullptr;

// Another library's constructor may read the clock before this one has run.
[[gnu::constructor]] void attach() {
    if (true_clock != nullptr) {
        return;
    }
    const char* path = getenv("IDGEN_TEST_CLOCK");
    const int file = path != nullptr ? open(path, O_RDONLY) : -1;
    void* memory = mmap(nullptr, sizeof(*setting), PROT_READ, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED) {
        abort();
    }
    close(file);
    setting = static_cast<std::atomic<std::int64_t>*>(memory);
    true_clock = reinterpret_cast<decltype(true_clock)>(dlsym(RTLD_NEXT, "clock_gettime"));
}

}  // namespace

extern "C" int clock_gettime(clockid_t clock, timespec* now) noexcept {
    attach();
    const int result = true_clock(clock, now);
    if (result == 0 && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)) {
        const std::int64_t word = setting->load();
        const std::int64_t base = now->tv_sec * kMicrosPerSecond + now->tv_nsec / 1000;
        const std::int64_t micros = (word >> 1) + ((word & 1) != 0 ? 0 : base);
        const std::int64_t fraction =
            (micros % kMicrosPerSecond + kMicrosPerSecond) % kMicrosPerSecond;
        *now = {(micros - fraction) / kMicrosPerSecond, fraction * 1000};
    }
    return result;
}

extern "C" int gettimeofday(timeval* now, void* /*zone*/) noexcept {
    timespec exact{};
    const int result = clock_gettime(CLOCK_REALTIME, &exact);
    *now = {exact.tv_sec, exact.tv_nsec / 1000};
    return result;
}

// Coarse, as the kernel's is.
extern "C" time_t time(time_t* copy) noexcept {
    timespec coarse{};
    clock_gettime(CLOCK_REALTIME_COARSE, &coarse);
    return copy != nullptr ? *copy = coarse.tv_sec : coarse.tv_sec;
}
