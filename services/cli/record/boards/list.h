/* The targets of `record A B C`: each one's name, and the flags that lead to it. */
#pragma once

#include "base/options.h"
#include "base/vec.h"
#include "client/target.h"

#define KES_BOARD_NAME_MAX 100u

struct kes_listed_board {
	char name[KES_BOARD_NAME_MAX +
		  32];  // fit to be a file's; empty until the list is finished, unless given
	struct kes_target_options options;
	bool is_named;  // by the user
	bool needs_number;
};

/** All zeros is an empty one. */
struct kes_board_list {
	KES_VEC(struct kes_listed_board) boards;
	bool has_names;                     // the user gave one
	struct kes_target_options leading;  // the flags before the first target
	uint32_t key_files, agents, sudos;  // how often each was given
};

/** Returns 1 if @argument is a target, or NAME=TARGET, and takes it; or 0. It also notes the targets' flags.
 */
int kes_board_list_take(struct kes_board_list *list, const struct kes_argument *argument,
			struct kes_error *err);

/** Whether the recording is one of boards, into a folder. */
static inline bool kes_board_list_is_wanted(const struct kes_board_list *list)
{
	return list->boards.count > 1 || list->has_names;
}

/**
 * Names the boards, and gives them their flags. A flag that was given once, as in @shared, is for every
 * target that it suits. One that was repeated is each time for the target before it.
 */
int kes_board_list_finish(struct kes_board_list *list, const struct kes_target_options *shared,
			  struct kes_error *err);

static inline void kes_auto_board_list(struct kes_board_list *list)
{
	KES_VEC_FREE(&list->boards);
}
