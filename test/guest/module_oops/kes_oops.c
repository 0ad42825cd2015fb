// SPDX-License-Identifier: Apache-2.0 OR MIT
/* Oopses in its init. */
#include <linux/module.h>

static int *volatile nowhere;

static int __init oops_at_once(void)
{
	return *nowhere;
}
module_init(oops_at_once);

MODULE_DESCRIPTION("Something for kestrace's tests to recover from");
MODULE_LICENSE("Dual MIT/GPL");
