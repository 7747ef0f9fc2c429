# The warm timer takes the executable's grammar, so both are given the same words.
executable('warm', 'warm.c', link_with: cli_library, dependencies: cli_dep)
