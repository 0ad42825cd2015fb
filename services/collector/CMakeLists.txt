add_library(kes_collector STATIC
  command_export.c command_summary.c exporting.c progress.c view.c
  client.c command_device.c command_probe.c command_record.c command_resolve.c command_view.c
  debug_flags.c message_json.c notes.c probe_flags.c probe_planning.c quantity.c record_config.c recording.c)
target_sources(kes_collector PRIVATE command_output.c session_flags.c)
target_sources(kes_collector PRIVATE source_flags.c)
target_sources(kes_collector PRIVATE agent.c carrier.c command_sessions.c earlier_capture.c record_export.c ssh.c target.c)

kes_embed(kes_collector ssh_device.sh)
target_link_libraries(kes_collector PUBLIC kes_probes kes_views PRIVATE dep::cjson)

add_executable(kestrace main.c)
target_link_libraries(kestrace PRIVATE kes_collector)
install(TARGETS kestrace COMPONENT host)
