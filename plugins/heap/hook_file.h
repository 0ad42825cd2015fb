/* Where the hook is on this device, and how a process's code shows that it has the hook. */
#pragma once

#include "base/buf.h"
#include "unwind/mappings.h"

/**
 * Sets @path to that of the installed hook. Where there is none, it writes the copy that the plugin carries
 * to a folder that every user can read. That copy stays: a program may load it long after the session.
 */
int kes_hook_file_provide(struct kes_buf *path, struct kes_error *err);

/**
 * Sets the empty @path to the hook that is installed with @program. One that another user could have put
 * there does not count: an agent in a folder of /tmp would find it in /tmp/lib.
 */
bool kes_hook_file_find_installed(const char *program, struct kes_buf *path);

bool kes_mappings_have_hook(const struct kes_code_mappings *mappings);

/** Whether it is the dynamic loader's code. musl's is its C library too. */
bool kes_mapping_is_loader(const struct kes_code_mapping *mapping);
