// Headers of the server that only the registry needs.
#pragma once

#include "server/pg.h"

extern "C" {
#include "catalog/pg_extension.h"
#include "storage/pmsignal.h"
#include "tcop/pquery.h"
}
