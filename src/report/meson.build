report_sources = files('canvas.c', 'charts.c', 'clustering.c', 'contents.c', 'frame.c',
  'history.c', 'html.c', 'marks.c', 'page.c', 'palette.c', 'scatter.c', 'style.c')

png_dep = dependency('libpng', version: '>=1.6.22')
