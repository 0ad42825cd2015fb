/* The lines are in the forms of Linux 5.10 and 7.3. */
#include "analysis/boot/driver_log.h"
#include "support/unit.h"

static const struct {
	const char *message;
	enum kes_driver_line_kind kind;
	const char *device, *driver;
	int32_t number;
} lines[] = {
	{ "bus: 'amba': driver_probe_device: matched device 9000000.pl011 with driver uart-pl011",
	  KES_DRIVER_LINE_BEGIN, "9000000.pl011", "uart-pl011", 0 },
	{ "serial-base 9000000.pl011:0: bus: 'serial-base': __driver_probe_device: matched device with "
	  "driver ctrl",
	  KES_DRIVER_LINE_BEGIN, "9000000.pl011:0", "ctrl", 0 },
	{ "probe of 9000000.pl011 returned -517 after 0 usecs", KES_DRIVER_LINE_END, "9000000.pl011", "",
	  -517 },
	{ "probe of 4010000000.pcie with driver pci-host-generic returned 0 after 20473 usecs",
	  KES_DRIVER_LINE_END, "4010000000.pcie", "pci-host-generic", 0 },
	{ "simple-pm-bus platform-bus@c000000: probe with driver simple-pm-bus rejects match -19",
	  KES_DRIVER_LINE_ERROR, "platform-bus@c000000", "simple-pm-bus", -19 },
	{ "Generic PHY: probe of stmmac-0:01 failed with error -5", KES_DRIVER_LINE_ERROR, "stmmac-0:01",
	  "Generic PHY", -5 },
	{ "platform leds: Driver leds-gpio requests probe deferral", KES_DRIVER_LINE_DEFERRAL, "leds", "",
	  0 },
};

TEST(each_form_gives_its_device_and_driver)
{
	for (size_t i = 0; i < KES_COUNT(lines); i++) {
		const struct kes_driver_line line = kes_driver_line_parse(kes_str_of(lines[i].message));
		assert_int_equal(line.kind, lines[i].kind);
		assert_true(kes_str_is(line.device, lines[i].device));
		assert_true(kes_str_is(line.driver, lines[i].driver));
		assert_int_equal(line.number, lines[i].number);
	}
	assert_int_equal(kes_driver_line_parse(kes_str_of(lines[3].message)).ns, 20473000);
}

TEST(other_lines_and_cut_ones_are_no_probes)
{
	static const char *const others[] = {
		"initcall deferred_probe_initcall+0x0/0xd0 returned 0 after 213 usecs",
		"platform leds: Device match requests probe deferral",
		"probe of x returned 0 after 99999999999999999999 usecs",
		"mmc0: probe of the card failed with error code 5",
	};
	for (size_t i = 0; i < KES_COUNT(others); i++)
		assert_int_equal(kes_driver_line_parse(kes_str_of(others[i])).kind, KES_DRIVER_LINE_NONE);
	for (size_t size = 0; size < strlen(lines[3].message); size++)
		assert_int_equal(kes_driver_line_parse((struct kes_str){ lines[3].message, size }).kind,
				 KES_DRIVER_LINE_NONE);
}

RUN_TESTS(T(each_form_gives_its_device_and_driver), T(other_lines_and_cut_ones_are_no_probes))
