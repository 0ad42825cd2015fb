/* What happened to a session, besides its events. */
#pragma once

#include "base/buf.h"
#include "packet.pb-c.h"

/** All zeros is a session to which nothing happened. */
struct kes_story {
	struct {
		bool has_ended;
		bool outlasted_session;
		uint32_t pid;
		int32_t status, signal;  // -1 for the one that does not apply, or for both if it never ended
	} command;
};

/** False if @packet is of no kind that belongs here. */
bool kes_story_take(struct kes_story *story, const Kestrace__Packet *packet);

/** Adds "exited with status 1", or the like. */
void kes_story_add_command_end(const struct kes_story *story, struct kes_buf *out);
