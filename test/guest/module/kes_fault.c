// SPDX-License-Identifier: Apache-2.0 OR MIT
/* A write to the parameter `warn` makes a warning, and one to `oops` an oops. Tests look for the marks. */
#include <linux/kthread.h>
#include <linux/module.h>

static int *volatile nowhere;
static volatile int calls;

static noinline void fault_warn(void)
{
	WARN_ON(!nowhere);  // mark: warn

	calls++;
}

static noinline void fault_write(void)
{
	*nowhere = 1;  // mark: write
}

// The oops ends a thread of its own, which holds no lock.
static int fault_thread(void *unused)
{
	fault_write();
	return calls++;
}

static int set_warn(const char *value, const struct kernel_param *parameter)
{
	fault_warn();
	return 0;
}

static int set_oops(const char *value, const struct kernel_param *parameter)
{
	return PTR_ERR_OR_ZERO(kthread_run(fault_thread, NULL, "kes_fault"));
}

static const struct kernel_param_ops warn_operations = { .set = set_warn },
				     oops_operations = { .set = set_oops };
module_param_cb(warn, &warn_operations, NULL, 0200);
module_param_cb(oops, &oops_operations, NULL, 0200);

MODULE_DESCRIPTION("A warning and an oops for kestrace's tests");
MODULE_LICENSE("Dual MIT/GPL");
