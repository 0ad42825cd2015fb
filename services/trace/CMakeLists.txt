add_library(kes_trace STATIC
  calls.c capture_decoder.c capture_reader.c dat_header.c dat_reader.c debug_files.c kinds.c merge.c open.c
  own_events.c probe_kind.c sample_stack.c samples.c story.c string_table.c subject.c tasks.c trace.c
  print/constants.c print/event_text.c print/expr_eval.c print/expr_helpers.c print/expr_parse.c
  print/pointer.c print/print_fmt.c print/printf.c print/token.c)
target_link_libraries(kes_trace PUBLIC kes_symbols kes_wire PRIVATE dep::zlib)
