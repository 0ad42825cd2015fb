/* A table without rows may mean that nothing happened, or that the session did not record such things. */
#pragma once

#include "capture/capture.h"

/** Whether @capture is known to have recorded all that would make a row of the table with that @key. */
bool kes_empty_table_means_none(const char *key, const struct kes_capture *capture);
