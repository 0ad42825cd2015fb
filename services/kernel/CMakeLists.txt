add_library(kes_kernel STATIC
   c_type.c event_format.c event_names.c formula.c kallsyms.c kallsyms_sort.c probe_line.c ring_page.c
  frame_layout.c proc_text.c symbol_batch.c)
target_sources(kes_kernel PRIVATE page_decoder.c page_encoder.c page_habits.c)
target_link_libraries(kes_kernel PUBLIC kes_base kes_proto dep::zstd)
