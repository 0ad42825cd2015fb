kes_library(daemon EXCEPT main.c loader_dlopen.c loader_static.c)
target_link_libraries(kes_daemon PUBLIC kes_transport kes_config kes_kernel)

if(NOT KESTRACE_STATIC STREQUAL ONLY)
  add_executable(kestraced main.c loader_dlopen.c)
  target_compile_definitions(kestraced PRIVATE KES_PLUGIN_DIR_FROM_BIN="${KES_PLUGIN_DIR_FROM_BIN}")
  target_link_libraries(kestraced PRIVATE kes_daemon ${CMAKE_DL_LIBS})
  install(TARGETS kestraced COMPONENT device)
endif()

if(KESTRACE_STATIC)
  add_executable(kestraced-static main.c loader_static.c)
  set_target_properties(kestraced-static PROPERTIES KES_STATIC ON)
  target_link_libraries(kestraced-static PRIVATE kes_daemon kes_ftrace_builtin kes_cpu_builtin kes_stats_builtin
                        kes_heap_builtin kes_logs_builtin -static)
  include(static_omissions.cmake)
  install(TARGETS kestraced-static COMPONENT device)
endif()
