/* Finds the control page of a process that has the hook. */
#pragma once

#include "heap/hook/protocol.h"

enum kes_control_search {
	KES_CONTROL_FOUND,
	KES_CONTROL_ABSENT,      // the hook is not there, or has yet to start
	KES_CONTROL_OF_PARENT,   // a child has it until its fork handler has run
	KES_CONTROL_UNREADABLE,  // the kernel does not let us look
};

/** If it is found, *@out is a copy of it, and the caller owns *@fd, which is its file. */
enum kes_control_search kes_control_page_find(uint32_t pid, struct kes_hook_control *out, int *fd);

/** Whether the program that marks its slots with @writer still runs. */
bool kes_hook_writer_is_alive(uint32_t writer);
