/*
 * Looks for one file. Each kes_finder_try function tries some places, unless an earlier one has found a file
 * with all that is wanted. A candidate counts only if its build-id, or else its CRC, is the wanted one.
 */
#pragma once

#include "symbols/elf/elf_file.h"
#include "symbols/search/search.h"

/** Start from { .search, .what, .id } and what else is known. */
struct kes_finder {
	struct kes_search *search;
	const char *what;  // for messages: "the module loop"
	struct kes_build_id id;
	bool has_crc;
	uint32_t crc;
	uint16_t machine;        // 0 if any will do
	bool wants_code;         // the file that ran, rather than its DWARF
	bool accepts_unchecked;  // a candidate, when there is no build-id or CRC to check it by

	struct kes_elf *best;
	struct kes_error refusal;  // why the first refused file was refused; its code is 0 if none was
	struct kes_strings tried;
};

void kes_finder_try_path(struct kes_finder *finder, const char *fmt, ...) KES_PRINTF(2, 3);

/** Tries a path of the device's under each debug folder, and then under the sysroot. */
void kes_finder_try_device_path(struct kes_finder *finder, const char *fmt, ...) KES_PRINTF(2, 3);

/** Tries each .build-id folder. This machine's own is among them, since the same id means the same file. */
void kes_finder_try_build_id(struct kes_finder *finder);

/** Tries each file of that name under the debug folders, and among the sysroot's modules. */
void kes_finder_try_name(struct kes_finder *finder, const char *fmt, ...) KES_PRINTF(2, 3);

/** Tries the files there that have its build-id, for a program may be installed under another name. */
void kes_finder_try_other_names(struct kes_finder *finder);

void kes_finder_try_debuginfod(struct kes_finder *finder);

/** Fails, showing both ids, unless @elf may be what @finder is for. */
int kes_finder_check(const struct kes_finder *finder, const struct kes_elf *elf, struct kes_error *err);

/**
 * Returns the best file, which the caller owns; or null. Unless that has all that was wanted, it warns of a
 * refused one.
 */
struct kes_elf *kes_finder_finish(struct kes_finder *finder);
