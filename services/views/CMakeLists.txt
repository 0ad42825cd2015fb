add_library(kes_views STATIC
  event_filter.c info.c log_text.c output.c place.c recent_texts.c report.c report_frames.c report_json.c
  report_own.c report_text.c resolve.c story.c symbolize.c symbols.c
  model/caveats.c model/coverage.c model/flame.c model/interrupts.c model/marker.c model/meanings.c
  model/model.c model/nesting.c model/profile.c model/rivals.c model/schedule.c
  summary/cycles.c summary/interval.c summary/load.c summary/load_tables.c summary/sheet.c summary/spread.c
  summary/summary.c summary/table.c summary/tallies.c summary/tally_tables.c summary/task.c summary/words.c
  export/dat.c export/dat_heading.c export/dat_pages.c export/export.c export/folded.c export/pprof.c
  export/svg.c export/weighing.c
  export/perfetto/fields.c export/perfetto/ftrace.c export/perfetto/packets.c export/perfetto/perfetto.c
  export/perfetto/samples.c export/perfetto/threads.c export/perfetto/tracks.c)
kes_embed(kes_views export/flame_script.js)
target_link_libraries(kes_views PUBLIC kes_trace PRIVATE dep::zlib)
