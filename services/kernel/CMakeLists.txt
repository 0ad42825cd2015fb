add_library(kes_kernel STATIC
  c_type.c event_format.c event_names.c formula.c frame_layout.c kallsyms.c kallsyms_sort.c page_decoder.c
  page_encoder.c page_habits.c probe_line.c proc_text.c ring_page.c symbol_batch.c)
target_link_libraries(kes_kernel PUBLIC kes_base kes_proto dep::zstd)
