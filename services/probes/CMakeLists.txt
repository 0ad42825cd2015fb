add_library(kes_probes STATIC
  access.c arguments.c blocks.c by_name.c caveats.c compiler.c draft.c enclosing.c fetch.c globals.c instances.c
  instructions.c line_sites.c listing.c locals.c loops.c machine.c members.c merged.c name_index.c plan.c
  qualified.c refusal.c sites.c spec.c storage.c storage_ops.c target.c term.c top_entries.c types.c variables.c)
target_link_libraries(kes_probes PUBLIC kes_symbols PRIVATE dep::zlib)
