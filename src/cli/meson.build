cli_sources = files('calls.c', 'carry.c', 'chain.c', 'commands.c', 'delivery.c', 'diagnostics.c',
  'finding_checks.c', 'findings.c',
  'flags.c', 'harvest.c', 'help.c', 'info.c', 'inputs.c', 'json.c', 'main.c', 'messages.c',
  'outlook.c', 'outputs.c', 'paths.c', 'process.c', 'progress.c', 'provenance.c', 'publication.c',
  'reading_flags.c', 'record.c', 'request.c', 'residence.c', 'selection.c', 'kept_columns.c', 'slips.c',
  'spelling.c', 'stage_table.c', 'stream.c', 'table_choice.c', 'values.c', 'writer.c',
  'verify/command.c', 'verify/find_inputs.c', 'verify/recompute.c', 'verify/ties.c')

cli_sources += files('report.c') + report_sources

cli_deps = [engine_dep, png_dep]

cli_sources += files('ranks.c')
if mpi_dep.found()
  cli_sources += files('mpi/team.c', 'mpi/watch.c')
else
  cli_sources += files('mpi/absent.c')
endif

# Leak checks and coverage need an orderly exit; everywhere else it only costs time.
full_teardown = get_option('b_sanitize') != 'none' or get_option('b_coverage')
cli_args = ['-DCV_FULL_TEARDOWN=@0@'.format(full_teardown.to_int())]
