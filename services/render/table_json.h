/*
 * Shows any table as JSON, and the values that tables share with other JSON. A timeline names tasks and
 * stacks.
 */
#pragma once

#include "analysis/table.h"
#include "render/json.h"
#include "render/output.h"
#include "timeline/timeline.h"

/**
 * Adds the table's key, with an object for each row. @json writes to @output, which this empties as it goes.
 */
int kes_table_json(const struct kes_table *table, const struct kes_timeline *timeline, struct kes_json *json,
		   struct kes_output *output, struct kes_error *err);

/** Adds one cell's keys to an open object: none for a column that only a terminal has, several for a stack.
 */
void kes_cell_json(struct kes_json *json, const struct kes_timeline *timeline,
		   const struct kes_table_layout *layout, const struct kes_row *row, size_t column);

/** Adds the keys "comm", "pid" and "priority". */
void kes_task_members(struct kes_json *json, const struct kes_timeline *timeline, struct kes_task_ref task);

/* Each adds an array: of tasks with their times, and of the names of functions from the innermost on. */
void kes_rivals_json(struct kes_json *json, const char *key, const struct kes_timeline *timeline,
		     const struct kes_rivals *rivals);
void kes_stack_names_json(struct kes_json *json, const char *key, const struct kes_stack_tree *tree,
			  uint32_t stack);

/** An array of a command's arguments, as capture/record.h has them; or null if they are not known. */
void kes_arguments_json(struct kes_json *json, const char *key, struct kes_str arguments);
