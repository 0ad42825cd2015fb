add_library(kes_views STATIC event_filter.c info.c output.c report.c report_json.c report_text.c symbols.c)
target_link_libraries(kes_views PUBLIC kes_trace)
