# The warm timer takes the executable's grammar, so both are given the same words.
fs = import('fs')
warm_objects = []
foreach source : cli_sources
  if fs.name(source) != 'main.c'
    warm_objects += cudaverse.extract_objects(source)
  endif
endforeach

executable('warm', 'warm.c', objects: warm_objects, dependencies: cli_deps)
