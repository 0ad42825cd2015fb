/* A slow init, and a driver whose probes are slow, deferred once, failing and declining. */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/platform_device.h>

enum {
	DEFERS,
	FAILS,
	DECLINES,
	IS_SLOW,
	DEVICES
};

static int probe(struct platform_device *device)
{
	static bool has_deferred;
	if (device->id == DEFERS && !has_deferred) {
		has_deferred = true;
		return -EPROBE_DEFER;
	}
	if (device->id == IS_SLOW)
		msleep(300);
	return device->id == FAILS ? -EIO : device->id == DECLINES ? -ENODEV : 0;
}

static struct platform_driver driver = { .probe = probe, .driver.name = "kes_boot" };

static int __init start(void)
{
	int id;
	for (id = 0; id < DEVICES; id++)
		platform_device_register_simple("kes_boot", id, NULL, 0);
	msleep(700);
	return platform_driver_register(&driver);
}

module_init(start);
MODULE_DESCRIPTION("Slow initcalls and probes, for kestrace's tests");
MODULE_LICENSE("Dual MIT/GPL");
