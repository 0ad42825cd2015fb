find_package(Threads REQUIRED)
kes_library(client)
kes_embed(kes_client ssh_device.sh)
target_link_libraries(kes_client PUBLIC kes_transport kes_config Threads::Threads PRIVATE kes_kernel dep::elfutils)
