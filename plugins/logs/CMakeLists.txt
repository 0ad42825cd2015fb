kes_plugin(logs)
