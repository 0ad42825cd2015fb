kes_plugin(stats processes.c readings.c stats_source.c system.c)
