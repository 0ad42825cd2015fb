kes_library(render)
kes_embed(kes_render export/flame_script.js)
target_link_libraries(kes_render PUBLIC kes_analysis kes_compare PRIVATE m kes_config dep::zlib)
