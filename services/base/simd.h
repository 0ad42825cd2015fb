/* Which vector instructions the compiler may use. Code that has them also has a variant in plain C. */
#pragma once

/* Older releases of GCC lack the loads of four registers. */
#if defined(__AARCH64EL__) && defined(__ARM_NEON) && (defined(__clang__) || __GNUC__ >= 10)
#define KES_HAS_NEON 1
#include <arm_neon.h>
#else
#define KES_HAS_NEON 0
#endif

#ifdef __SSE2__
#include <emmintrin.h>
#endif
