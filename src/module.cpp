// What the server looks for when it loads the library.
#include "server/pg.h"

extern "C" {
PG_MODULE_MAGIC;
}
