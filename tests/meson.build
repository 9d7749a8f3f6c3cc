subdir('scenario')
subdir('unit')
