sources += files('lanes.c', 'link.c')
