subdir('support')

# Each file is one program, listed under the harness in support/ that it uses.
test_sources = {
  'methods': [
    'device/test_operations.c',
    'engine/test_library.c',
    'methods/arith/test_arith.c',
    'methods/communities/test_communities.c',
    'methods/diffmap/test_diffmap.c',
    'methods/distance/test_distance.c',
    'methods/filter/test_filter.c',
    'methods/graph/test_graph.c',
    'methods/hvg/test_hvg.c',
    'methods/kmeans/test_kmeans.c',
    'methods/knn/test_knn.c',
    'methods/matmul/test_matmul.c',
    'methods/normalize/test_normalize.c',
    'methods/pca/test_pca.c',
    'methods/predict/test_predict.c',
    'methods/reduce/test_reduce.c',
    'methods/shared/matrix/test_selection.c',
    'methods/subset/test_subset.c',
    'methods/svd/test_svd.c',
    'methods/transpose/test_transpose.c',
    'methods/tsne/test_tsne.c',
    'methods/tsne/test_tsne_forces.c',
    'methods/umap/test_umap.c',
    'support/test_harness.c',
  ],
  'io': [
    'base/test_host_memory.c',
    'base/test_host_transpose.c',
    'io/formats/anndata/test_annotations.c',
    'io/formats/anndata/test_h5ad.c',
    'io/formats/csv/test_table_reading.c',
    'io/formats/csv/test_table_writing.c',
    'io/formats/hdf5/test_hdf5_dense.c',
    'io/formats/hdf5/test_other_writers.c',
    'io/formats/matrix_market/test_matrix_market.c',
    'io/formats/npy/test_npy.c',
    'io/formats/result/test_result.c',
    'io/formats/tenx/test_cell_formats.c',
    'io/formats/tenx/test_folders.c',
    'io/store/test_hdf5_damage.c',
    'io/store/test_hdf5_round_trip.c',
    'io/store_input/test_row_reader.c',
    'io/test_public_files.c',
    'io/test_public_hdf5.c',
    'io/test_round_trips.c',
    'io/test_sources.c',
    'io/text/test_digits.c',
    'io/text/test_number.c',
  ],
  'cli': [
    'cli/test_agreement.c',
    'cli/test_chain.c',
    'cli/test_documents.c',
    'cli/test_examples.c',
    'cli/test_failures.c',
    'cli/test_neighbour_cache.c',
    'cli/test_graphs.c',
    'cli/test_memory_needs.c',
    'cli/test_outputs.c',
    'cli/test_ranks.c',
    'cli/test_real_data.c',
    'cli/test_reports.c',
    'cli/test_selections.c',
    'cli/test_streaming.c',
    'cli/test_usage.c',
    'cli/test_verify.c',
    'compatibility/test_released_files.c',
    'io/atomic/test_faults.c',
    'io/store/test_hdf5_crashes.c',
    'report/test_page.c',
    'report/test_plots.c',
  ],
}

fs = import('fs')
# Idle threads must not spin while another test needs the cores.
test_env = {'OMP_WAIT_POLICY': 'passive'}
foreach harness, paths : test_sources
  foreach path : paths
    program = executable(fs.stem(path), path, dependencies: harnesses[harness])
    test(fs.stem(path).substring(5), program, suite: path.split('/')[0], env: test_env,
      depends: harness == 'cli' ? [cudaverse, faults] : [], timeout: 1200)
  endforeach
endforeach

test('progress', executable('test_progress', 'cli/test_progress.c', '../src/cli/progress.c',
  dependencies: harnesses['methods']), suite: 'cli')
