/* The answers that come from the index, at once: Tracks, Items and Stacks. */
#pragma once

#include "viewer/question.h"

kes_answer_fn kes_answer_tracks, kes_answer_items, kes_answer_stacks;
