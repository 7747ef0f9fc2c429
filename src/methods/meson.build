subdir('stage')
subdir('shared')

# The list of stages, in the order of the help.
stages = []
subdir('filter')
subdir('normalize')
subdir('hvg')
subdir('pca')
subdir('knn')
subdir('kmeans')
subdir('graph')
subdir('communities')
subdir('umap')
subdir('tsne')
subdir('diffmap')
subdir('predict')
subdir('svd')
subdir('distance')
subdir('matmul')
subdir('arith')
subdir('reduce')
subdir('subset')
subdir('transpose')
subdir('convert')

configure_file(output: 'stage_list.h',
  configuration: {'CV_EACH_STAGE(DO)': 'DO(' + ') DO('.join(stages) + ')'})
