# Lays the code and constants that a running session of events uses side by side in kestraced-static. The kernel
# maps a program 64 KiB at a time, so a few functions here and there would keep all of it resident.
# Each line is an archive, and globs for its members. One that matches nothing does no harm.
set(steady
  "kes_base buf str vec error file clock_offset map signals"
  "kes_format crc32 frame frame_input frame_writer capture_file"
  "kes_transport link"
  "kes_kernel page_encoder page_learner page_columns ring_page event_format event_names proc_text byte_counts fse huffman_* literals sequences zstd_writer"
  "kes_daemon worker worker_host session sources backlog spool state_store host_link clock_watch suspends file_output capture_series command output output_queue launch rule_requests session_socket session_frames reply resident"
  "kes_plugin_common tracefs tracefs_text perf_ring cpu_watch task_batch threads emit uevent wanted_names"
  "kes_ftrace ftrace_source rounds abilities drain stream stream_audit page_packets read_load reader_thread own_events wakers disturbances task_names task_ring task_moves trace_clock triggers event_stacks perf_probes agent_filters kallsyms_source module_tracker"
  "kes_proto *"
  "protobuf-c *"
  "gcc cas_* ldadd_* swp_* *div*"
  "c malloc malloc-* mremap morecore sbrk brk mmap* munmap madvise mem* strlen* strnlen* strcmp* strncmp* strchr* strcspn* strdup* strndup* read* pread* write* send* recv* poll ppoll open* close* lseek* ioctl waitid clock_gettime qsort* msort cancellation sysdep errno-loc libc_*"
  "c sched_* fstat* fcntl* syscall strrchr* strstr* strto*l inotify_* aeabi_* *snprintf vfprintf* genops strops _itoa itoa-*"
  "c getpagesize getauxval sysconf *_chk pwrite* stat* fsync fdatasync eventfd* access mprotect dl-tunables")

set(text "")
set(constants "")
foreach(line ${steady})
  separate_arguments(members UNIX_COMMAND ${line})
  list(POP_FRONT members archive)
  foreach(member ${members})
    string(APPEND text "    */lib${archive}.a:${member}.*o(.text .text.*)\n")
    # The schema's constants are only names.
    if(NOT archive STREQUAL kes_proto)
      string(APPEND constants "    */lib${archive}.a:${member}.*o(.rodata .rodata.*)\n")
    endif()
  endforeach()
endforeach()
set(script ${CMAKE_CURRENT_BINARY_DIR}/steady_code.ld)
file(CONFIGURE OUTPUT ${script} CONTENT "SECTIONS {
  .text.steady : {\n${text}  }
  .rodata.steady : {\n${constants}  }
} INSERT BEFORE .text;
")

# gold lacks INSERT.
include(CheckLinkerFlag)
check_linker_flag(C "-Wl,-T,${script}" KES_LINKER_INSERTS)
if(KES_LINKER_INSERTS)
  target_link_options(kestraced-static PRIVATE LINKER:-T,${script})
  set_property(TARGET kestraced-static APPEND PROPERTY LINK_DEPENDS ${script})
endif()
