/*
 * Keeps half a megabyte of library code that the agent never runs out of kestraced-static.
 * Distributions build their archives without a section for each function, so the linker cannot drop it;
 * but it takes no member for a symbol that is defined already. These are weak: where another version of a
 * library needs such a member all the same, that one's definitions hold.
 */
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define REPLACE(name, by) extern __typeof__(by)(name) __attribute__((weak, alias(#by)))

static void unreachable(void)
{
	abort();
}

/* zstd's formats from before 2016. A frame can claim to be in one, so the ways in report an error. */
static void *no_context(void)
{
	return NULL;
}

static size_t no_header(void *header __attribute__((unused)), const void *bytes __attribute__((unused)),
			size_t size __attribute__((unused)))
{
	return SIZE_MAX;
}

static void no_frame(const void *bytes __attribute__((unused)), size_t size __attribute__((unused)),
		     size_t *frame_size, unsigned long long *bound)
{
	*frame_size = SIZE_MAX;
	*bound = 0;
}

#define REPLACE_FORMAT(version)                                                                              \
	REPLACE(ZSTD##version##_createDCtx, no_context);                                                     \
	REPLACE(ZBUFF##version##_createDCtx, no_context);                                                    \
	REPLACE(ZSTD##version##_getFrameParams, no_header);                                                  \
	REPLACE(ZSTD##version##_findFrameSizeInfoLegacy, no_frame);                                          \
	REPLACE(ZSTD##version##_decompress_usingDict, unreachable);                                          \
	REPLACE(ZSTD##version##_freeDCtx, unreachable);                                                      \
	REPLACE(ZBUFF##version##_decompressContinue, unreachable);                                           \
	REPLACE(ZBUFF##version##_decompressInitDictionary, unreachable);                                     \
	REPLACE(ZBUFF##version##_freeDCtx, unreachable)

REPLACE_FORMAT(v05);
REPLACE_FORMAT(v06);
REPLACE_FORMAT(v07);

/* The searches of zstd's levels from 4 up. The agent compresses at level 1. */
#define REPLACE_SEARCH(name)                                                                                 \
	REPLACE(ZSTD_compressBlock_##name, unreachable);                                                     \
	REPLACE(ZSTD_compressBlock_##name##_dictMatchState, unreachable);                                    \
	REPLACE(ZSTD_compressBlock_##name##_extDict, unreachable)

#define REPLACE_LAZY_SEARCH(name)                                                                            \
	REPLACE_SEARCH(name);                                                                                \
	REPLACE(ZSTD_compressBlock_##name##_dedicatedDictSearch, unreachable);                               \
	REPLACE(ZSTD_compressBlock_##name##_dedicatedDictSearch_row, unreachable);                           \
	REPLACE(ZSTD_compressBlock_##name##_dictMatchState_row, unreachable);                                \
	REPLACE(ZSTD_compressBlock_##name##_extDict_row, unreachable);                                       \
	REPLACE(ZSTD_compressBlock_##name##_row, unreachable)

REPLACE_LAZY_SEARCH(greedy);
REPLACE_LAZY_SEARCH(lazy);
REPLACE_LAZY_SEARCH(lazy2);
REPLACE_SEARCH(btlazy2);
REPLACE_SEARCH(btopt);
REPLACE_SEARCH(btultra);
REPLACE(ZSTD_compressBlock_btultra2, unreachable);
REPLACE(ZSTD_dedicatedDictSearch_lazy_loadDictionary, unreachable);
REPLACE(ZSTD_insertAndFindFirstIndex, unreachable);
REPLACE(ZSTD_row_update, unreachable);
REPLACE(ZSTD_updateTree, unreachable);

/* Certificates, and those of mbedTLS's self-test. The one cipher suite that wire/tls.c allows has none. */
static void free_no_certificate(void *certificate __attribute__((unused)))
{
}

REPLACE(mbedtls_x509_crt_free, free_no_certificate);
REPLACE(mbedtls_x509_crt_init, unreachable);
REPLACE(mbedtls_x509_crt_info, unreachable);
REPLACE(mbedtls_x509_crt_parse, unreachable);
REPLACE(mbedtls_x509_crt_parse_der, unreachable);
REPLACE(mbedtls_x509_crt_verify_restartable, unreachable);
REPLACE(mbedtls_x509_crt_check_key_usage, unreachable);
REPLACE(mbedtls_x509_crt_check_extended_key_usage, unreachable);

/* A profile is four masks and sizes; zeros allow no algorithm. */
static const uint32_t no_profile[4];
REPLACE(mbedtls_x509_crt_profile_default, no_profile);
REPLACE(mbedtls_x509_crt_profile_suiteb, no_profile);

/* libunwind reads MiniDebugInfo only to name functions, which the host does. */
REPLACE(lzma_index_buffer_decode, unreachable);
REPLACE(lzma_index_end, unreachable);
REPLACE(lzma_index_size, unreachable);
REPLACE(lzma_index_uncompressed_size, unreachable);
REPLACE(lzma_stream_buffer_decode, unreachable);
REPLACE(lzma_stream_footer_decode, unreachable);
