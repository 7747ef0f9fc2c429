report_sources = files('anndata.c', 'annotations.c', 'canvas.c', 'chart_data.c', 'charts.c',
  'cluster_numbers.c', 'clustering.c', 'colourings.c', 'contents.c', 'contents_values.c', 'genes.c',
  'html.c', 'methods.c', 'page.c', 'palette.c', 'runs.c', 'samples.c', 'scatter.c', 'shell_line.c',
  'viewport.c')

png_dep = dependency('libpng', version: '>=1.6.22')

# The page's style and script become C strings. The script's files are joined in this order.
asset_files = {
  'CV_PAGE_STYLE': ['page.css'],
  'CV_PAGE_SCRIPT': ['script/elements.js', 'script/layout.js', 'script/samples.js',
    'script/mixing.js', 'script/markers.js', 'script/make_up.js', 'script/main.js'],
}
assets = configuration_data()
foreach name, paths : asset_files
  text = ''
  foreach path : paths
    text += import('fs').read(path)
  endforeach
  # Two question marks could start a trigraph.
  assets.set_quoted(name, text.replace('\\', '\\\\').replace('\n', '\\n').replace('?', '\\?'))
endforeach
configure_file(output: 'assets.h', configuration: assets)
