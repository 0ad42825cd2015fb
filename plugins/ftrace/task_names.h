/*
 * What each thread is called, since pages hold only pids: a scan of /proc, then every fork and
 * rename with its time. Without perf events it samples the kernel's saved_cmdlines instead.
 */
#pragma once

#include "ftrace/ftrace.h"

/** Sets ftrace->tasks. @on_pressure is called when a ring of changes is filling up. */
int kes_task_names_open(struct kes_ftrace *ftrace, kes_callback on_pressure, struct kes_error *err);

/** Sends the name of every thread. */
int kes_task_names_send_all(struct kes_task_names *tasks, struct kes_error *err);

int kes_task_names_send_changes(struct kes_task_names *tasks, struct kes_error *err);

/** A CPU that comes back online needs a new ring. */
int kes_task_names_cpus_changed(struct kes_task_names *tasks, struct kes_error *err);

void kes_task_names_free(struct kes_task_names *tasks);
