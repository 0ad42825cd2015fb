#include "kernel/frame_layout.h"

#include <elf.h>

#include "base/scope.h"

const struct kes_frame_layout *kes_frame_layout_of(uint32_t machine)
{
	static const struct kes_frame_layout layouts[] = {
		{ EM_AARCH64, 8, 32, 31, 29, 30 },
		{ EM_ARM, 4, 16, 13, 0, 14 },
		{ EM_X86_64, 8, 17, 7, 6, 0 },
		{ EM_386, 4, 9, 4, 5, 0 },
	};
	for (size_t i = 0; i < KES_COUNT(layouts); i++)
		if (layouts[i].machine == machine)
			return &layouts[i];
	return NULL;
}

uint64_t kes_frame_code_address(const struct kes_frame_layout *layout, uint64_t address, uint64_t mask)
{
	if (layout->machine == EM_ARM)
		return address & ~UINT64_C(1);
	return layout->machine == EM_AARCH64 && mask ? address & mask : address;
}
