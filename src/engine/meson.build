sources += files('diagnostics.c', 'run.c')
sources += files('plan/output_paths.c', 'plan/plan.c', 'plan/request.c', 'plan/series.c',
  'plan/table_names.c', 'plan/text_table.c')
sources += files('chain/block_source.c', 'chain/cache.c', 'chain/cache_checks.c', 'chain/chain.c',
  'chain/delivery.c', 'chain/exact_paths.c', 'chain/find_inputs.c', 'chain/held.c',
  'chain/inputs.c', 'chain/layers.c',
  'chain/loan.c', 'chain/memory_check.c', 'chain/name_check.c', 'chain/output_layers.c',
  'chain/places.c', 'chain/ranks.c', 'chain/replay.c', 'chain/residence.c', 'chain/results.c',
  'chain/resume.c', 'chain/revise.c', 'chain/room.c', 'chain/row_sink.c', 'chain/run_stage.c',
  'chain/sources.c', 'chain/startup.c', 'chain/stored_layers.c', 'chain/warnings.c',
  'chain/writer.c')
sources += files('output/outputs.c', 'output/provenance.c', 'output/publication.c')
sources += files('verify/anndata.c', 'verify/inputs.c', 'verify/recompute.c', 'verify/rounding.c',
  'verify/verdicts.c', 'verify/verify.c')
