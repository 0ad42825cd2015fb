/* The critical path of one thread between two times, for the page. */
#pragma once

#include "viewer/question.h"

kes_answer_fn kes_answer_path;
