/* Keeps the tracks' memory from growing with the events, or with the threads that have come and gone. */
#pragma once

#include "viewer/index/tracks.h"

/**
 * For between two records. When there is enough to gain, it drops the dead threads that can never be among
 * those listed, and moves the lanes' bytes to the file.
 */
void kes_tracks_limit_memory(struct kes_tracks *tracks);
