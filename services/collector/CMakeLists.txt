add_library(kes_collector STATIC
  agent.c carrier.c client.c command_device.c command_export.c command_output.c command_probe.c
  command_record.c command_resolve.c command_sessions.c command_summary.c command_view.c debug_flags.c
  earlier_capture.c exporting.c message_json.c notes.c probe_flags.c probe_planning.c progress.c quantity.c
  record_config.c record_export.c recording.c session_flags.c source_flags.c ssh.c target.c view.c
  recorder/attach.c recorder/link.c recorder/printing.c recorder/requests.c recorder/terminal.c)

kes_embed(kes_collector ssh_device.sh)
target_link_libraries(kes_collector PUBLIC kes_probes kes_views PRIVATE dep::cjson)

add_executable(kestrace main.c)
target_link_libraries(kestrace PRIVATE kes_collector)
install(TARGETS kestrace COMPONENT host)
