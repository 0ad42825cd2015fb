/* A session's story, as `info` shows it. */
#pragma once

#include "trace/trace.h"

void kes_view_story_rows(const struct kes_trace *trace, struct kes_buf *out);

/** Adds members to an open JSON object. */
void kes_view_story_members(const struct kes_trace *trace, struct kes_buf *out);
