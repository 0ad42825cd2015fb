# Most of the device side runs only when a session starts or ends, and is compiled for size.
# The libraries that are not listed, and the files that match this, work on each event or sample.
set(for_speed "^(drain/|triggers/|ledger/|ring/|entropy/|page_|ring_page|event_stacks|task_ring|uprobes/(calls|probe_rings))")

foreach(library arch config daemon ftrace heap kernel logs transport)
  if(NOT TARGET kes_${library})
    continue()
  endif()
  get_target_property(sources kes_${library} SOURCES)
  get_target_property(folder kes_${library} SOURCE_DIR)
  list(FILTER sources EXCLUDE REGEX "${for_speed}")
  list(TRANSFORM sources PREPEND ${folder}/)
  set_property(SOURCE ${sources} TARGET_DIRECTORY kes_${library} APPEND PROPERTY COMPILE_OPTIONS -Os)
endforeach()
