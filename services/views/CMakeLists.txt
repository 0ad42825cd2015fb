add_library(kes_views STATIC
  event_filter.c info.c log_text.c output.c place.c report.c report_frames.c report_json.c report_text.c
  resolve.c story.c symbolize.c symbols.c)
target_sources(kes_views PRIVATE report_own.c)
target_link_libraries(kes_views PUBLIC kes_trace)
