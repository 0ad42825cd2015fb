add_library(kes_views STATIC
  event_filter.c info.c log_text.c output.c place.c report.c report_frames.c report_json.c report_own.c
  report_text.c resolve.c story.c symbolize.c symbols.c
  model/coverage.c model/flame.c model/interrupts.c model/marker.c model/meanings.c model/model.c
  model/nesting.c model/profile.c model/rivals.c model/schedule.c)
target_link_libraries(kes_views PUBLIC kes_trace)
