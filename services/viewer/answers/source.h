/*
 * A function's source, with each line's share. The page names a function and never a file: only the files
 * that the debug information gives for it are read, and only if they lie in a folder that the user has named.
 */
#pragma once

#include "viewer/question.h"

kes_answer_fn kes_answer_source;
