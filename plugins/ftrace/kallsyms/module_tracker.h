/*
 * Follows /proc/modules, so that the host uses a module's symbols only for the time that it was loaded.
 *
 * A load or an unload is only known to lie between two polls, so each is sent with both times. A ModuleSpan
 * has them for a module's symbols. A ModuleLoad has them with the module's build-id and sections.
 */
#pragma once

#include "base/scope.h"
#include "kernel/symbol_batch.h"

struct kes_module_tracker;

/** Null without memory. The caller owns it. */
struct kes_module_tracker *kes_module_tracker_new(const struct kes_host *host);
void kes_module_tracker_free(struct kes_module_tracker *tracker);
KES_DEFINE_AUTO(module_tracker, struct kes_module_tracker, kes_module_tracker_free)

/** Reads /proc/modules, and updates the tracker from it. */
int kes_module_tracker_poll(struct kes_module_tracker *tracker, struct kes_error *err);

/**
 * Takes the @text that /proc/modules had at some moment between the two times. Sends where each new module
 * lies, and ends the span of each that has been unloaded.
 */
int kes_module_tracker_update(struct kes_module_tracker *tracker, struct kes_str text, uint64_t before_ns,
			      uint64_t after_ns, struct kes_error *err);

/** No ModuleLoad is sent before the first call of this. After each call, the next poll sends all of them. */
void kes_module_tracker_resend_loads(struct kes_module_tracker *tracker);

/** Rises whenever a module is loaded, changes its state or is unloaded. */
uint64_t kes_module_tracker_changes(const struct kes_module_tracker *tracker);

/**
 * Whether the finished @table shows signs of a module that came and went between two polls, as one whose init
 * fails does with no uevent: lines of that module, or lines that the kernel repeated when it came.
 */
bool kes_module_tracker_missed_load(const struct kes_module_tracker *tracker,
				    const struct kes_kallsyms *table);

/** Whether a module was in the middle of loading or unloading at the last poll. */
bool kes_module_tracker_is_in_transition(const struct kes_module_tracker *tracker);

/** Whether the symbols of a module that has finished loading have yet to be sent. */
bool kes_module_tracker_has_unsent_symbols(const struct kes_module_tracker *tracker);

/**
 * Of the modules whose symbols have yet to be sent, adds to @parts those that the host has cached. They then
 * count as sent, in the table @number.
 */
int kes_module_tracker_select_cached(struct kes_module_tracker *tracker, uint32_t number,
				     struct kes_symbol_parts *parts, struct kes_error *err);

/** The symbols that were left to the host's cache have to be sent after all. */
void kes_module_tracker_forget_cached(struct kes_module_tracker *tracker);

/** Which symbols to send, besides those of modules. */
struct kes_symbols_due {
	bool core;
	bool generated;  // of owners that /proc/modules does not list, such as BPF programs
};

/**
 * Leaves in @table only the symbols to be sent now, as the table @number: those that are @due, and those of
 * modules that have finished loading and were not sent before. Begins those modules' spans, and adds them to
 * @parts.
 */
int kes_module_tracker_select_symbols(struct kes_module_tracker *tracker, struct kes_kallsyms *table,
				      uint32_t number, struct kes_symbols_due due,
				      struct kes_symbol_parts *parts, struct kes_error *err);
