/*
 * Serves a viewer over HTTP, on loopback alone. Every address holds a random token, so another user of this
 * machine gets nothing; nor does another site in the browser, whose requests name another host. It has no
 * folder of files to serve.
 */
#pragma once

#include "viewer/viewer.h"

struct kes_server;

/** A @port of 0 is any free one. @viewer must outlive *@out. Signals are to be blocked before this. */
int kes_server_start(struct kes_viewer *viewer, uint16_t port, struct kes_server **out,
		     struct kes_error *err);
void kes_server_free(struct kes_server *server);
KES_DEFINE_AUTO(server, struct kes_server, kes_server_free)

/** The page's address. It lives as long as the server. */
const char *kes_server_address(const struct kes_server *server);

/** An address that leads to that one, once. It is for a command line, which other users can read. */
const char *kes_server_single_use_address(const struct kes_server *server);
