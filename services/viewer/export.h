/* The page as one file that needs no server, with the answers for one span built in. */
#pragma once

#include "render/export/job.h"

/** The browser holds them all, and draws them with no index. */
#define KES_EXPORTED_RECORDS_MAX 500000u

int kes_export_page(struct kes_export *job, struct kes_error *err);
