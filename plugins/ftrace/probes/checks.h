/*
 * Checks that the device runs the same build as the file that the host took a probe's sites from. An offset
 * from another build could land inside an instruction.
 */
#pragma once

#include "base/error.h"
#include "base/str.h"
#include "probe.pb-c.h"

/**
 * Opens a probe's program, if it is the build that the host read. Returns a
 * descriptor, which the caller owns.
 */
int kes_probe_open_program(const Kestrace__Probe *probe, struct kes_error *err);

/** Fails if the kernel, or the probe's module if that is loaded, has another build-id than the probe. */
int kes_probe_check_build(const Kestrace__Probe *probe, struct kes_error *err);

/** Where a section of a module lies. 0 if the module is not loaded, or its addresses are hidden. */
uint64_t kes_probe_section_address(const char *module, struct kes_str section);
bool kes_probe_module_is_loaded(const char *module);

/** Warns if a probe that was placed will have no hits until its module is loaded. */
void kes_probe_warn_of_absent_module(const struct kes_host *host, const Kestrace__Probe *probe);

/** Fails if the kernel is too old to step the instruction at @site of @program. It would drop that probe
 * silently. */
int kes_probe_check_instruction(int program, const Kestrace__Probe__Site *site, struct kes_error *err);

/** For a kernel that takes interrupts during a kprobe's hit: fails if a task's exit could then make it oops.
 */
int kes_probe_check_task_exits(struct kes_error *err);

/** Warns if this kernel may read one of @probe's static variables from a wrong address. */
void kes_probe_warn_of_file_offsets(const struct kes_host *host, const Kestrace__Probe *probe);
