/* A serial console's text: telling it from damaged chunks, and the frames in which the host stores it. */
#pragma once

#include "client/host_frame.h"

/** The text in @line, which is not an intact chunk. It is empty if there is none. */
struct kes_str kes_console_text_of(struct kes_str line);

/**
 * Makes @frame hold @text, which has just arrived. It lacks its sequence number. @session_ns is the latest
 * time that the session has reported.
 */
int kes_console_frame(struct kes_frame_writer *writer, struct kes_str text, uint64_t session_ns,
		      struct kes_frame *frame, struct kes_error *err);
