/* What a function returns, which tells a wrapper of the allocator whatever it is called. */
#pragma once

#include "symbols/dwarf/dwarf_units.h"

/** @function is a subprogram's entry, or an inlined call's. */
enum kes_return_kind kes_die_return_kind(Dwarf_Die function);
