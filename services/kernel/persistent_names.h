/* The instances that `boot-args --persist` asks the kernel for, and that the device then looks for. */
#pragma once

#define KES_PERSISTENT_RING "kestrace_ring"
#define KES_PERSISTENT_NOTES "kestrace_notes"

/** After either name, this names the copy of it that the kernel makes as it starts. */
#define KES_PERSISTENT_COPY "_copy"
