kes_library(analysis)
target_link_libraries(kes_analysis PUBLIC kes_timeline PRIVATE m)
