add_library(kes_ftrace STATIC
  buffers.c drain.c emit.c events.c ftrace_source.c images.c inspect.c kallsyms_source.c
  metadata.c modules.c other_users.c probe_checks.c probe_sites.c probes.c task_filter.c
  task_names.c task_ring.c threads.c tracefs.c
  tracers.c uevent.c)
target_include_directories(kes_ftrace PUBLIC ${PROJECT_SOURCE_DIR}/plugins)
target_link_libraries(kes_ftrace PUBLIC kes_kernel)

add_library(ftrace MODULE plugin.c)
set_target_properties(ftrace PROPERTIES PREFIX "")
target_link_libraries(ftrace PRIVATE kes_ftrace)
install(TARGETS ftrace DESTINATION lib/kestrace)

add_library(kes_ftrace_builtin STATIC plugin.c)
target_compile_definitions(kes_ftrace_builtin PRIVATE KES_PLUGIN_SYMBOL=kes_builtin_ftrace)
target_link_libraries(kes_ftrace_builtin PUBLIC kes_ftrace)
