/* SPDX-License-Identifier: Apache-2.0 OR MIT */
/* A write to /sys/module/NAME/parameters/poke calls the function that POKED names, which speaks. */
#include <linux/module.h>
#include <linux/slab.h>

static void speak(void);

static noinline int POKED(const char *value, const struct kernel_param *parameter)
{
	// The allocation's event carries an address inside this function.
	char *volatile block = kmalloc(4242, GFP_KERNEL);
	kfree(block);
	speak();
	return 0;
}

static const struct kernel_param_ops operations = { .set = POKED };
module_param_cb(poke, &operations, NULL, 0200);

MODULE_DESCRIPTION("Something for kestrace's tests to trace");
// The kernel lends trace_printk() only to modules under a licence that it knows.
MODULE_LICENSE("Dual MIT/GPL");
