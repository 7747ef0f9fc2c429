install_data('cudaverse', install_dir: get_option('datadir') / 'bash-completion' / 'completions')
