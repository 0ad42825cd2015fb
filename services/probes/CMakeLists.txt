add_library(kes_probes STATIC
  access.c arguments.c by_name.c draft.c fetch.c instances.c line_sites.c listing.c machine.c name_index.c
  plan.c sites.c spec.c storage.c storage_ops.c target.c term.c types.c variables.c)
target_link_libraries(kes_probes PUBLIC kes_symbols PRIVATE dep::zlib)
