sources += files('diagnostics.c', 'run.c')
sources += files('plan/output_paths.c', 'plan/plan.c', 'plan/request.c', 'plan/text_table.c')
sources += files('chain/cache.c', 'chain/cache_checks.c', 'chain/chain.c', 'chain/inputs.c',
  'chain/memory_check.c', 'chain/ranks.c', 'chain/residence.c', 'chain/results.c', 'chain/resume.c',
  'chain/row_sink.c', 'chain/run_stage.c', 'chain/startup.c', 'chain/writer.c')
sources += files('output/outputs.c', 'output/provenance.c', 'output/publication.c')
sources += files('verify/find_inputs.c', 'verify/recompute.c', 'verify/verify.c')
