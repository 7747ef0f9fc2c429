stages += 'kmeans'
sources += files('kmeans.c')
