find_package(Threads REQUIRED)

kes_library(compare)
target_link_libraries(kes_compare PUBLIC kes_analysis PRIVATE kes_config m Threads::Threads)
