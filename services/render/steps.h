/* A path's steps, in words and as JSON. */
#pragma once

#include "analysis/path/history.h"
#include "analysis/path/step.h"
#include "render/json.h"

/** The command's arguments where they are known, or else its task: "gzip -9 log (412)". */
void kes_add_command(struct kes_buf *out, struct kes_history *history, const struct kes_step *step);

/** Such as " as insmod", if its task is not called after its program; a shell's applet is not. */
void kes_add_own_name(struct kes_buf *out, struct kes_history *history, const struct kes_step *step);

/** Such as " from /etc/init.d/S50app"; nothing if that is not known. */
void kes_add_starters(struct kes_buf *out, struct kes_history *history, const struct kes_step *step);

/** What the step's thread did: "behind hog (223, FIFO 90)", "in futex at db.c:42 in save". It may add
 * nothing. */
void kes_add_step_detail(struct kes_buf *out, const struct kes_timeline *timeline,
			 const struct kes_step *step);

/** Adds the keys "comm", "pid", "priority" and "argv". */
void kes_command_members(struct kes_json *json, struct kes_history *history, const struct kes_step *step);

/** Adds those, and all else of the step but its times. */
void kes_step_members(struct kes_json *json, struct kes_history *history, const struct kes_step *step);
