/* For a child that has just been forked, and will not call exec. */
#pragma once

/** Closes every descriptor above standard error, except those named. -1 names none. */
void kes_close_all_but(int keep);
void kes_close_all_but_three(int first, int second, int third);
