kes_plugin(ftrace
  buffers.c drain.c events.c ftrace_source.c images.c inspect.c kallsyms_source.c metadata.c modules.c
  other_users.c page_packets.c probe_checks.c probe_sites.c probes.c reader_thread.c stream.c task_filter.c
  task_names.c task_ring.c tracefs.c tracers.c triggers.c)
find_package(Threads REQUIRED)
target_link_libraries(kes_ftrace PUBLIC Threads::Threads)
