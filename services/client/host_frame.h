/* The frames that the host writes into a capture, between the device's. They are STATE of source 0. */
#pragma once

#include "format/frame_writer.h"
#include "packet.pb-c.h"

/* No session gives its own STATE these keys. */
#define KES_HOST_KEY_CONSOLE (KES_STATE_KEY_WARNINGS - 1)
#define KES_HOST_KEY_ROUND_TRIPS (KES_STATE_KEY_WARNINGS - 2)
/* Every host of protocol 2 that continues a file counts this key as a host's. */
#define KES_HOST_KEY_SYMBOLS KES_HOST_KEY_ROUND_TRIPS

/**
 * Makes @frame hold @packet. The caller sets its key and its time before, and its sequence number after. Its
 * body is valid until the next use of @writer.
 */
int kes_host_frame_seal(struct kes_frame_writer *writer, const Kestrace__Packet *packet,
			struct kes_frame *frame, struct kes_error *err);

/** Whether @frame is one of those, so that the device has not counted it. */
bool kes_is_host_frame(const struct kes_frame *frame);
