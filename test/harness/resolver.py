"""A stand-in for the name server, which a server's processes get through LD_PRELOAD.

    known.test    127.0.0.1
    two.test      127.0.0.1 and 127.0.0.2, in another order each time
    slow.test     127.0.0.1, after 2 seconds
    unknown.test  no such name

It never answers for any other name that ends in .test. Each look-up is a line in the server's log.
"""

from .server import Server
from .system import run

SOURCE = r"""
#include <dlfcn.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

extern "C"
int getaddrinfo(const char* name, const char* port, const addrinfo* hints, addrinfo** out) {
    auto real = (decltype(&getaddrinfo))dlsym(RTLD_NEXT, "getaddrinfo");
    if (!name || !strstr(name, ".test") || hints->ai_flags & AI_NUMERICHOST) {
        return real(name, port, hints, out);
    }
    dprintf(2, "look-up of %s\n", name);
    if (!strcmp(name, "unknown.test")) return EAI_NONAME;
    if (!strcmp(name, "two.test")) {
        static bool is_swapped = true;
        is_swapped = !is_swapped;
        real(is_swapped ? "127.0.0.2" : "127.0.0.1", port, hints, out);
        return real(is_swapped ? "127.0.0.1" : "127.0.0.2", port, hints, &(*out)->ai_next);
    }
    if (!strcmp(name, "slow.test")) sleep(2);
    else while (strcmp(name, "known.test")) sleep(1);
    return real("127.0.0.1", port, hints, out);
}
"""


def use_test_names(server: Server) -> Server:
    """Restarts the server with the stand-in."""
    library = server.directory / "resolver.so"
    run("g++", "-shared", "-fPIC", "-xc++", "-", "-o", library, "-ldl", input=SOURCE)
    server.environment["LD_PRELOAD"] = str(library)
    server.restart()
    return server
