/* ssh:// targets: logging in with the user's own ssh, and bringing a daemon unless the device has one of our
 * protocol. */
#pragma once

#include "client/ssh_options.h"

struct kes_ssh {
	struct kes_ssh_host host;
	struct kes_strings command;  // up to the words to run on the device; empty until the first login
	bool uses_sudo;
	int terminal_lock;   // as in kes_target_options
	const char *agent;   // if not null, it is copied even to a device that has a daemon
	char password[256];  // for sudo, kept for a reconnect
};

/** Starts @carrier, and takes it as far as `kestraced --stdio`. */
int kes_ssh_reach(struct kes_ssh *ssh, struct kes_carrier *carrier, struct kes_error *err);
