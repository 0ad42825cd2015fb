find_package(Threads REQUIRED)

kes_library(viewer)
kes_embed_folder(kes_viewer web *.html *.css *.js)
target_link_libraries(kes_viewer PUBLIC kes_render Threads::Threads PRIVATE dep::civetweb dep::zlib)
