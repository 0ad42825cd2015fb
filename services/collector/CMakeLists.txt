add_library(kes_collector STATIC
  client.c command_device.c command_probe.c command_record.c command_resolve.c command_view.c
  debug_flags.c message_json.c notes.c probe_flags.c probe_planning.c quantity.c record_config.c recording.c)
target_sources(kes_collector PRIVATE command_output.c session_flags.c)
target_sources(kes_collector PRIVATE source_flags.c)
target_sources(kes_collector PRIVATE agent.c carrier.c ssh.c target.c)

# What an ssh:// target runs on the device is compiled in.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ssh_device.sh)
file(READ ssh_device.sh script HEX)
string(REGEX REPLACE "(..)" "0x\\1," script "${script}")
file(CONFIGURE OUTPUT ssh_device.h CONTENT "static const unsigned char kes_ssh_device[] = { ${script} };\n")
target_include_directories(kes_collector PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(kes_collector PUBLIC kes_probes kes_views PRIVATE dep::cjson)

add_executable(kestrace main.c)
target_link_libraries(kestrace PRIVATE kes_collector)
install(TARGETS kestrace DESTINATION bin)
