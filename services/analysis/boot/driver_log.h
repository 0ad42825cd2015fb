/* The lines that the kernel's driver core logs about a probe, with initcall_debug and dd.dyndbg=+p. */
#pragma once

#include "base/str.h"

enum kes_driver_line_kind {
	KES_DRIVER_LINE_NONE,
	KES_DRIVER_LINE_BEGIN,     // a driver is about to probe the device
	KES_DRIVER_LINE_DEFERRAL,  // it has asked to be tried again later
	KES_DRIVER_LINE_ERROR,     // it has failed, or has declined the device, with @number
	KES_DRIVER_LINE_END,       // the core's own result is @number
};

struct kes_driver_line {
	enum kes_driver_line_kind kind;
	struct kes_str device, driver;  // the driver may be empty
	int32_t number;
	uint64_t ns;  // of an end. Early in the boot it is a multiple of a tick
};

/** Its texts lie in @message. */
struct kes_driver_line kes_driver_line_parse(struct kes_str message);
