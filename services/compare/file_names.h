/*
 * Code without names is one row for each file, such as "[app-1.4]". Another build's file may have another
 * name, and is compared under the one that it has in the first run.
 */
#pragma once

#include "timeline/stacks.h"

/** All zeros has none. */
struct kes_file_names {
	struct kes_strings own, compared;  // in pairs, each with its brackets
};

/** Adds to @out the functions' names that stand for a program's or a library's code without names. */
bool kes_unnamed_files_of(const struct kes_stack_tree *tree, struct kes_strings *out);

/** One run's files, and the name of its command's task; that is empty if it has none. */
struct kes_run_files {
	const struct kes_strings *files;
	const char *command;
};

/**
 * Pairs each file that only @run has with one that only @first has: if both are their run's command, or if
 * their names differ only in numbers. False when memory is out.
 */
bool kes_file_names_pair(struct kes_run_files run, struct kes_run_files first, struct kes_file_names *out);

/** If @text starts with the name of a paired file, takes that off and returns its other name; else "". */
const char *kes_file_names_take(const struct kes_file_names *names, struct kes_str *text);

void kes_auto_file_names(struct kes_file_names *names);
