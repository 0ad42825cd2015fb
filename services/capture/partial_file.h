/* Captures whose file is not whole, for a reason that only its opener knows. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct kes_capture;

/** As kes_capture_open_fd(), without what has been added past @size. ftrace's text is read to its end. */
int kes_capture_open_first_bytes(int fd, uint64_t size, struct kes_capture **out, struct kes_error *err);

/**
 * As kes_capture_open_fd(), while the session is still being written to the file. That it lacks its end is no
 * damage. Its readers end where every source has sent all its records, so what they give is whole.
 */
int kes_capture_open_growing(int fd, struct kes_capture **out, struct kes_error *err);

/** False if the file had the session's end after all. */
bool kes_capture_is_growing(const struct kes_capture *capture);

/** For damage outside its bytes, as to its compression. It comes before any reader is opened. */
void kes_capture_note_damage(struct kes_capture *capture, const char *text);
