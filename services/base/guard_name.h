/* The name of the waiting shells that clean up after a killed agent. */
#pragma once

/** With a name of its own, one is not taken for one of the user's shells, by --comm or in a table. */
#define KES_GUARD_COMM "kes-guard"
