/*
 * Sends the name of each thread, since pages hold only pids. It scans /proc, and then follows every fork and
 * rename with its time. Without perf events it samples the kernel's saved_cmdlines instead.
 */
#pragma once

#include "ftrace/context.h"

struct kes_task_names;

/**
 * On success the caller owns *@out. The host calls @on_pressure when a ring of changes is filling up, and
 * after a resume.
 */
int kes_task_names_open(const struct kes_ftrace *ftrace, kes_callback on_pressure,
			struct kes_task_names **out, struct kes_error *err);
void kes_task_names_free(struct kes_task_names *tasks);
KES_DEFINE_AUTO(task_names, struct kes_task_names, kes_task_names_free)

/** Sends the name of every thread. */
int kes_task_names_send_all(struct kes_task_names *tasks, struct kes_error *err);

int kes_task_names_send_changes(struct kes_task_names *tasks, struct kes_error *err);

/** Whether they are sampled, which must then be done at each flush interval. */
bool kes_task_names_need_polling(const struct kes_task_names *tasks);

/** Warns of each of the config's `comms` that no task has had. */
void kes_task_names_warn_unmatched(const struct kes_task_names *tasks);

/** Opens the rings again, because a CPU that comes back online needs a new one. */
int kes_task_names_cpus_changed(struct kes_task_names *tasks, struct kes_error *err);
